-- A leaky bucket fills and drains as a token bucket's level does. What differs is
-- the delay: a request leaves when the level that it found has run out.

local capacity, unit, gain = ...
local bucket = algorithm(ALGORITHM_TOKEN_BUCKET, capacity, unit, gain, 0, 0)
local bucket_try = bucket.try

function bucket.try(k, cost)
  local wait, left, until_full, _, stamp, value, expiry = bucket_try(k, cost)
  local ahead = floor(until_full * gain + 0.5) - cost * unit
  return wait, left, until_full, ahead / gain, stamp, value, expiry
end

return bucket
