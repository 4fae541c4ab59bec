openapi: 3.1.0
info:
  title: Sluice admin API
  version: "1"
  description: >-
    The API at admin.listen. Without admin.token it answers only this machine, and neither changes nor exports customers.
    Percent-encode each parameter in a path.
servers: [{url: "http://127.0.0.1:9090"}]
security: [{token: []}, {}]

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: "Answers while the process runs."
      security: []
      responses:
        "200": {description: The result., content: {text/plain: {schema: {type: string}}}}
  /readyz:
    get:
      operationId: getReadiness
      summary: "Answers 503 while draining, or before the customers have been read."
      security: []
      responses:
        "200": {description: The result., content: {text/plain: {schema: {type: string}}}}
        "503": {description: Not ready., content: {text/plain: {schema: {type: string}}}}
  /metrics:
    get:
      operationId: getMetrics
      summary: "Prometheus metrics."
      security: []
      responses:
        "200": {description: The result., content: {text/plain: {schema: {type: string}}}}
  /api/status:
    get:
      operationId: getStatus
      summary: "All that the dashboard shows of this instance."
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/clients/{client}:
    get:
      operationId: getBuckets
      summary: "A client's buckets and bans."
      parameters:
        - $ref: "#/components/parameters/client"
        - {name: limit, in: query, description: "Only these limits.", schema: {type: array, items: {type: string}}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: resetBuckets
      summary: "Clears a client's buckets and bans, and a quota only if it is named."
      parameters:
        - $ref: "#/components/parameters/client"
        - {name: limit, in: query, description: "Only these limits.", schema: {type: array, items: {type: string}}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Reset"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/blocks:
    get:
      operationId: listBlocks
      summary: "The blocks in force, newest first."
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/BlockList"}}}}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /api/blocks/{cidr}:
    get:
      operationId: getBlock
      summary: "What blocks a network, and what a block of it would cover."
      parameters:
        - $ref: "#/components/parameters/cidr"
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/NetworkStatus"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
    put:
      operationId: block
      summary: "Blocks an address or a network on all instances."
      parameters:
        - $ref: "#/components/parameters/cidr"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BlockRequest"}}}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/NetworkStatus"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
    delete:
      operationId: unblock
      summary: "Lifts exactly that block."
      parameters:
        - $ref: "#/components/parameters/cidr"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/BlockRequest"}}}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/NetworkStatus"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
  /api/customers:
    get:
      operationId: listCustomers
      summary: "A page of customers, in the order of their ids."
      parameters:
        - {name: search, in: query, description: "Text that the ids contain, in any letter case.", schema: {type: string}}
        - {name: after, in: query, description: "The next of the page before.", schema: {type: string}}
        - {name: limit, in: query, description: "The size of the page.", schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/CustomerPage"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/customers/{id}:
    get:
      operationId: getCustomer
      summary: "A customer's record."
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Customer"}}}}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      operationId: putCustomer
      summary: "Makes a customer, or replaces all of it but its keys."
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CustomerChange"}}}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Customer"}}}}
        "201": {description: It has been made., content: {application/json: {schema: {$ref: "#/components/schemas/Customer"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
    patch:
      operationId: patchCustomer
      summary: "Replaces the given fields. Null removes one."
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/CustomerChange"}}}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Customer"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: deleteCustomer
      summary: "Removes a customer and its keys."
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "204": {description: It is done.}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/customers/{id}/keys:
    post:
      operationId: addKey
      summary: "Makes a key, and shows it this once."
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/KeyRequest"}}}}
      responses:
        "201": {description: It has been made., content: {application/json: {schema: {$ref: "#/components/schemas/NewKey"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/customers/{id}/keys/{ref}:
    delete:
      operationId: revokeKey
      summary: "Revokes one key."
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/ref"
      responses:
        "204": {description: It is done.}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/customers/{id}/grants:
    post:
      operationId: grantUnits
      summary: "Adds to a quota's allowance for the current period."
      security: [{token: []}]
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: Idempotency-Key, in: header, description: "A customer gets one grant for each key. Without one, every call adds.", schema: {type: string, minLength: 1, maxLength: 255}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Granted"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/usage:
    get:
      operationId: exportUsage
      summary: "What customers used of their quotas, by default in the current periods. A failure midway breaks the connection."
      parameters:
        - {name: from, in: query, description: "Only periods that end after this date (00:00 UTC) or RFC 3339 time.", schema: {type: string}}
        - {name: to, in: query, description: "Only periods that start before this date or time.", schema: {type: string}}
        - {name: customer, in: query, description: "Only this id.", schema: {type: string}}
        - {name: format, in: query, description: "In CSV, a text that starts with one of = + - @ or an apostrophe gets an apostrophe in front.", schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/UsageExport"}}, text/csv: {schema: {type: string}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/export:
    get:
      operationId: exportCustomers
      summary: "This instance's copy of the customers, one on each line."
      security: [{token: []}]
      responses:
        "200": {description: The result., content: {application/jsonl: {schema: {$ref: "#/components/schemas/ExportedCustomer"}}}}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /api/restore:
    post:
      operationId: restoreCustomers
      summary: "Writes back from this instance's copy what Redis has lost."
      security: [{token: []}]
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Restored"}}}}
        "401": {$ref: "#/components/responses/WrongToken"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The value of admin.token.}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: "A customer's id: 1 to 128 bytes of printable text."}
    ref: {name: ref, in: path, required: true, schema: {type: string}, description: "The first 16 digits of a key's SHA-256."}
    client: {name: client, in: path, required: true, schema: {type: string}, description: "An address, a network, a customer's id, or another value that a limit counts by."}
    cidr: {name: cidr, in: path, required: true, schema: {type: string}, description: "An address or a network."}
  responses:
    Invalid:
      description: The request is malformed. The detail names the field, and nothing has changed.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    WrongToken:
      description: The token is missing or wrong.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Forbidden:
      description: This needs admin.token in the config, or comes from a page of another origin.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    NotFound:
      description: There is no such thing.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Conflict:
      description: What is stored does not allow this.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    TooLarge:
      description: The body is larger than 64 KiB.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unavailable:
      description: Redis cannot be reached, or the customers have not been read yet.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
  schemas:
    BackendStatus:
      type: object
      additionalProperties: false
      required: [name, in_flight, queued, busy, shed, urls, unanswered]
      properties:
        name: {type: string}
        in_flight: {type: integer}
        max_in_flight: {type: integer}
        queued: {type: integer}
        busy: {type: boolean, description: "Pages get the challenge."}
        shed: {type: integer, description: "Requests that found the queue full or waited too long."}
        urls: {type: array, items: {$ref: "#/components/schemas/URLStatus"}}
        unanswered: {type: integer, description: "Requests in a row that ended in 502 or 504."}
        last_answer: {type: string, format: date-time, description: "When the latest request that it answered arrived."}
    Ban:
      type: object
      additionalProperties: false
      required: [client, limit, since, until]
      properties:
        client: {type: string, description: "As logs show it."}
        limit: {type: string}
        route: {type: string, description: "For a limit whose per includes route."}
        since: {type: string, format: date-time, description: "When this instance first met it."}
        until: {type: string, format: date-time}
    Block:
      type: object
      additionalProperties: false
      required: [network, since, by]
      properties:
        network: {type: string}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time, description: "Zero for a block that lasts until it is lifted."}
        by: {type: string}
    BlockList:
      type: object
      additionalProperties: false
      required: [blocks]
      properties:
        blocks: {type: array, items: {$ref: "#/components/schemas/Block"}}
        unsaved: {type: string, description: "Why these may be the blocks of this instance alone."}
    BlockRequest:
      type: object
      additionalProperties: false
      properties:
        for: {type: string, description: "A duration; without one the block lasts until it is lifted."}
        force: {type: boolean, description: "Block even a trusted proxy, or every address."}
        user: {type: string, description: "Recorded beside the caller's address, and not verified."}
    Blockable:
      type: object
      additionalProperties: false
      required: [name, blocked]
      properties:
        name: {type: string}
        blocked: {type: boolean, description: "By a command or by the config."}
    Bucket:
      type: object
      additionalProperties: false
      required: [limit, client, algorithm, description, shadow, capacity, remaining, refused, banned, reset_seconds]
      properties:
        limit: {type: string}
        route: {type: string, description: "For a limit whose per includes route."}
        client: {type: string, description: "As logs show it: a header, query or cookie value is hashed."}
        algorithm: {type: string}
        description: {type: string}
        shadow: {type: boolean}
        capacity: {type: integer}
        remaining: {type: integer}
        unlimited: {type: boolean, description: "It only counts: Capacity less Remaining is what was used."}
        refused: {type: boolean, description: "A request of cost 1 would be."}
        banned: {type: boolean}
        reset_seconds: {type: number, description: "Until it is whole again or, when refused, until the wait or ban ends."}
    Customer:
      type: object
      additionalProperties: false
      required: [id, keys]
      properties:
        id: {type: string}
        plan: {type: string}
        limits: {type: array, items: {$ref: "#/components/schemas/Size"}}
        period_start: {type: string, description: "A date, as in 2026-01-31."}
        suspended: {type: string, description: "The reason."}
        keys: {type: array, items: {$ref: "#/components/schemas/CustomerKey"}}
    CustomerChange:
      type: object
      additionalProperties: false
      properties:
        plan: {type: [string, "null"], description: Required if the config has plans.}
        limits: {type: [array, "null"], maxItems: 32, items: {$ref: "#/components/schemas/Size"}}
        period_start: {type: [string, "null"], format: date}
        suspended: {type: [string, boolean, "null"], maxLength: 500, description: The reason that the customer's 403 gives.}
        id: {type: string, description: "If given, it must be the id in the path."}
        keys: {type: array, items: {$ref: "#/components/schemas/CustomerKey"}, description: "If given, these must be the customer's keys."}
    CustomerKey:
      type: object
      additionalProperties: false
      required: [ref]
      properties:
        ref: {type: string}
        expires: {type: string, format: date-time}
        plan: {type: string, description: "Only if it is not the customer's."}
    CustomerPage:
      type: object
      additionalProperties: false
      required: [customers, total]
      properties:
        customers: {type: array, items: {$ref: "#/components/schemas/Customer"}}
        total: {type: integer, description: "Of all pages."}
        next: {type: string, description: "The next page's after."}
    CustomersStatus:
      type: object
      additionalProperties: false
      required: [store, ready, up, count, lost, without_plan]
      properties:
        store: {type: string, description: "File or redis; \"\" without api_keys."}
        ready: {type: boolean, description: "There is a copy."}
        up: {type: boolean, description: "The copy follows the store."}
        count: {type: integer, description: "Of customers in the copy."}
        lost: {type: integer, description: "Customers whose last change Redis no longer has."}
        without_plan: {type: integer, description: "Customers whose plan the config lacks."}
    ExportedCustomer:
      type: object
      additionalProperties: false
      required: [id]
      properties:
        id: {type: string}
        plan: {type: string}
        limits: {type: array, items: {$ref: "#/components/schemas/Size"}}
        period_start: {type: string, format: date}
        suspended: {type: string}
        keys:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [sha256]
            properties: {sha256: {type: string}, expires: {type: string, format: date-time}, plan: {type: string}}
    Grant:
      type: object
      additionalProperties: false
      required: [limit, units]
      properties:
        limit: {type: string}
        units: {type: integer}
        route: {type: string, description: "Needed only for a limit whose per includes route."}
    Granted:
      type: object
      additionalProperties: false
      required: [customer, limit, start, end, used, allowed, repeated]
      properties:
        customer: {type: string}
        limit: {type: string}
        route: {type: string, description: "For a limit whose per includes route."}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        used: {type: integer, description: "May exceed allowed."}
        allowed: {type: [integer, "null"], description: "With grants; null for an unlimited quota."}
        repeated: {type: boolean, description: "The idempotency key was used before, so nothing was added now."}
    Heaviest:
      type: object
      additionalProperties: false
      required: [requests, backend_seconds, networks, clients, agents, paths]
      properties:
        requests: {type: integer}
        backend_seconds: {type: number}
        networks: {$ref: "#/components/schemas/Ranking"}
        clients: {$ref: "#/components/schemas/Ranking", description: "Addresses and customers' ids."}
        agents: {$ref: "#/components/schemas/Ranking"}
        paths: {$ref: "#/components/schemas/Ranking", description: "Without their queries."}
    KeyRequest:
      type: object
      additionalProperties: false
      properties:
        expires: {type: [string, "null"], description: "A date (from 00:00 UTC) or an RFC 3339 time, in the future."}
    LimitStatus:
      type: object
      additionalProperties: false
      required: [name, algorithm, description, per, shadow, requests, refused, shadowed]
      properties:
        name: {type: string}
        algorithm: {type: string}
        description: {type: string}
        per: {type: array, items: {type: string}}
        shadow: {type: boolean}
        plans: {type: array, items: {$ref: "#/components/schemas/PlanSize"}}
        requests: {type: integer}
        refused: {type: integer}
        shadowed: {type: integer}
    Load:
      type: object
      additionalProperties: false
      required: [name, requests, backend_seconds]
      properties:
        name: {type: string}
        requests: {type: integer}
        backend_seconds: {type: number}
    NetworkStatus:
      type: object
      additionalProperties: false
      required: [network, blocked_by_config, covers_caller, covers_trusted_proxy, covers_all]
      properties:
        network: {type: string}
        block: {$ref: "#/components/schemas/Block", description: "Of exactly this network."}
        within: {type: array, items: {$ref: "#/components/schemas/Block"}, description: "Those of wider networks."}
        blocked_by_config: {type: boolean}
        covers_caller: {type: boolean}
        covers_trusted_proxy: {type: boolean}
        covers_all: {type: boolean}
        unsaved: {type: string, description: "Why a change holds only on this instance so far."}
    NewKey:
      type: object
      additionalProperties: false
      required: [key, ref]
      properties:
        key: {type: string}
        ref: {type: string}
        expires: {type: string, format: date-time}
        plan: {type: string, description: "Only if it is not the customer's."}
    Period:
      type: object
      additionalProperties: false
      required: [customer, limit, start, end, used, allowed]
      properties:
        customer: {type: string}
        limit: {type: string}
        route: {type: string, description: "For a limit whose per includes route."}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        used: {type: integer, description: "May exceed allowed."}
        allowed: {type: [integer, "null"], description: "With grants; null for an unlimited quota."}
    PlanSize:
      type: object
      additionalProperties: false
      required: [plan, description]
      properties:
        plan: {type: string}
        description: {type: string}
    Problem:
      type: object
      additionalProperties: false
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
    Ranking:
      type: object
      additionalProperties: false
      required: [by_requests, by_time]
      properties:
        by_requests: {type: array, items: {$ref: "#/components/schemas/Load"}}
        by_time: {type: array, items: {$ref: "#/components/schemas/Load"}}
    RefusedClient:
      type: object
      additionalProperties: false
      required: [client, limit, shadow, refusals]
      properties:
        client: {type: string}
        limit: {type: string}
        shadow: {type: boolean}
        refusals: {type: integer}
    Reloads:
      type: object
      additionalProperties: false
      required: [applied, failed]
      properties:
        applied: {type: integer}
        failed: {type: integer}
        last: {type: string, format: date-time, description: "Of the latest attempt."}
        error: {type: string, description: "Why that attempt failed."}
        needs_restart: {type: array, items: {type: string}, description: "Settings whose new value is not in force."}
    Reset:
      type: object
      additionalProperties: false
      required: [kind, notes, cleared, kept]
      properties:
        kind: {type: string}
        blocked: {type: string, description: "\"config\" or \"command\"."}
        exempt: {type: boolean}
        notes: {type: array, items: {type: string}, description: "All that the buckets do not show, in sentences."}
        cleared: {type: array, items: {$ref: "#/components/schemas/Bucket"}, description: "As they were before."}
        kept: {type: array, items: {$ref: "#/components/schemas/Bucket"}, description: "Quotas, which are cleared only when named."}
    Restored:
      type: object
      additionalProperties: false
      required: [restored]
      properties:
        restored: {type: integer}
    Size:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        rate: {type: string}
        burst: {type: integer}
        initial: {type: integer}
        max_wait: {type: string}
        max: {type: integer}
    Status:
      type: object
      additionalProperties: false
      required: [version, instance, limits, store, backends, bans, blocks, latest_blocks, blockable, started, now, draining, total, seconds, most_refused, reloads, heaviest, passes]
      properties:
        version: {type: string}
        instance: {type: string}
        limits: {type: array, items: {$ref: "#/components/schemas/LimitStatus"}}
        store: {$ref: "#/components/schemas/StoreStatus"}
        backends: {type: array, items: {$ref: "#/components/schemas/BackendStatus"}}
        customers: {$ref: "#/components/schemas/CustomersStatus"}
        bans: {$ref: "#/components/schemas/Summary"}
        blocks: {type: integer}
        latest_blocks: {type: array, items: {$ref: "#/components/schemas/Block"}, description: "The newest 100."}
        blockable: {type: array, items: {$ref: "#/components/schemas/Blockable"}}
        started: {type: string, format: date-time}
        now: {type: string, format: date-time}
        draining: {type: boolean}
        total: {$ref: "#/components/schemas/Traffic", description: "Since started."}
        seconds: {type: array, items: {$ref: "#/components/schemas/Traffic"}, description: "The window, oldest first."}
        most_refused: {type: array, items: {$ref: "#/components/schemas/RefusedClient"}, description: "The top ten of the window."}
        reloads: {$ref: "#/components/schemas/Reloads"}
        heaviest: {$ref: "#/components/schemas/Heaviest"}
        passes: {type: integer, description: "Requests with a valid pass since started."}
    StoreStatus:
      type: object
      additionalProperties: false
      required: [kind, up, calls, decisions, remembered, fallbacks, failures, evictions, buckets]
      properties:
        kind: {type: string}
        up: {type: boolean}
        calls: {type: integer}
        decisions: {type: integer}
        remembered: {type: integer}
        fallbacks: {type: integer}
        failures: {type: integer}
        evictions: {type: integer}
        buckets: {type: integer}
        on_failure: {type: string}
        shards: {type: integer}
        shards_down: {type: integer}
        uncounted: {type: integer}
        unsaved: {type: boolean}
    Summary:
      type: object
      additionalProperties: false
      required: [count, latest]
      properties:
        count: {type: integer}
        latest: {type: array, items: {$ref: "#/components/schemas/Ban"}}
    Traffic:
      type: object
      additionalProperties: false
      required: [admitted, shadowed, refused, challenged, blocked, failed, other]
      properties:
        admitted: {type: integer, description: "Passed every limit and got a backend's answer."}
        shadowed: {type: integer, description: "As admitted, but a shadow limit would have refused it."}
        refused: {type: integer, description: "By a limit."}
        challenged: {type: integer, description: "Sent the challenge."}
        blocked: {type: integer, description: "403 for a blocked client or a suspended customer."}
        failed: {type: integer, description: "Sluice's own 502, 503 and 504."}
        other: {type: integer, description: "No route, no key, malformed, abandoned, usage_path."}
    URLStatus:
      type: object
      additionalProperties: false
      required: [url, healthy, in_flight]
      properties:
        url: {type: string}
        healthy: {type: boolean}
        in_flight: {type: integer}
    Usage:
      type: object
      additionalProperties: false
      required: [kind, notes, buckets]
      properties:
        kind: {type: string}
        blocked: {type: string, description: "\"config\" or \"command\"."}
        exempt: {type: boolean}
        notes: {type: array, items: {type: string}, description: "All that the buckets do not show, in sentences."}
        buckets: {type: array, items: {$ref: "#/components/schemas/Bucket"}}
        shared: {type: array, items: {$ref: "#/components/schemas/Bucket"}, description: "The buckets of everyone that refuse now."}
        local: {type: boolean, description: "Redis is down, so the counts may be this instance's alone."}
    UsageExport:
      type: object
      additionalProperties: false
      required: [usage]
      properties:
        usage: {type: array, items: {$ref: "#/components/schemas/Period"}}
