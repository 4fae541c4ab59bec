"use strict";

// The search for a puzzle's answers; puzzle.go defines them. SHA-256 (FIPS 180-4) is written out here
// because crypto.subtle is missing on plain HTTP, and is slow for many short messages.

// SHA-256's constants are the first 32 bits of the fractions of the roots of the first primes.
const primes = [];
for (let n = 2; primes.length < 64; n++) if (primes.every(p => n % p)) primes.push(n);
const fraction = root => root % 1 * 4294967296;
const H = Int32Array.from(primes.slice(0, 8), p => fraction(Math.sqrt(p)));
const K = Int32Array.from(primes, p => fraction(Math.cbrt(p)));

// firstWord returns the first 32 bits of the hash of the one padded block at the start of w.
function firstWord(w) {
  for (let i = 16; i < 64; i++) {
    const x = w[i - 15], y = w[i - 2];
    w[i] = w[i - 16] + ((x >>> 7 | x << 25) ^ (x >>> 18 | x << 14) ^ x >>> 3) +
      w[i - 7] + ((y >>> 17 | y << 15) ^ (y >>> 19 | y << 13) ^ y >>> 10);
  }
  let a = H[0], b = H[1], c = H[2], d = H[3], e = H[4], f = H[5], g = H[6], h = H[7];
  for (let i = 0; i < 64; i++) {
    const t = h + ((e >>> 6 | e << 26) ^ (e >>> 11 | e << 21) ^ (e >>> 25 | e << 7)) + (e & f ^ ~e & g) + K[i] + w[i] | 0;
    const u = ((a >>> 2 | a << 30) ^ (a >>> 13 | a << 19) ^ (a >>> 22 | a << 10)) + (a & b ^ a & c ^ b & c) | 0;
    h = g; g = f; f = e; e = d + t | 0; d = c; c = b; b = a; a = t + u | 0;
  }
  return a + H[0] | 0;
}

// newSolver returns a function that searches for a few milliseconds each time it is called, and
// returns the pass once it has all four answers.
function newSolver(puzzle) {
  const zeros = parseInt(puzzle.slice(8, 10), 16) - 2;
  // The message is four words of signature, the part and the answer. Its padding and length follow.
  const w = new Int32Array(64), PART = 4, ANSWER = 5;
  puzzle.slice(-32).match(/.{8}/g).forEach((word, i) => w[i] = parseInt(word, 16));
  w[6] = 1 << 31;
  w[15] = 192;
  let pass = puzzle;
  return () => {
    for (let n = 0; n < 16384; n++, w[ANSWER]++) {
      if (Math.clz32(firstWord(w)) < zeros) continue;
      pass += ("0000000" + (w[ANSWER] >>> 0).toString(16)).slice(-8);
      if (++w[PART] === 4) return pass;
    }
  };
}
