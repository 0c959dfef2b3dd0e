# SPDX-License-Identifier: MIT
openapi: 3.1.0
info:
  title: xenpmud
  version: "1"
  license: {name: MIT, identifier: MIT}
  description: >-
    Hardware counters of Xen domains. A value that is not known is null, never 0. Counts run from
    the daemon's start, and CPU time from its owner's; ratios, rates, metrics and coverage cover `window_seconds`. In a
    measurement's report, all of them cover `window_seconds`, which is then its length. A parameter
    that is unknown, repeated or malformed gives 400. Later versions may add members.
servers:
  - url: http://127.0.0.1:19736
security: [{}, {password: []}, {certificate: []}]

paths:
  /api/v1/host:
    get:
      summary: The daemon, the hypervisor and its cores. Answers before the first collection too.
      responses:
        "200":
          description: The host.
          content: {application/json: {schema: {$ref: "#/components/schemas/HostDocument"}}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/domains:
    get:
      summary: Every domain, by rising domid. `detail` defaults to `metrics`.
      parameters:
        - $ref: "#/components/parameters/detail"
        - $ref: "#/components/parameters/metrics"
      responses:
        "200":
          description: The domains.
          content: {application/json: {schema: {$ref: "#/components/schemas/DomainsDocument"}}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/domains/{domain}:
    get:
      summary: One domain. `detail` defaults to `vcpus`.
      parameters:
        - name: domain
          in: path
          required: true
          description: A domid if it is all digits, a UUID if it has that form, and else a name.
          schema: {type: string}
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/detail"
        - $ref: "#/components/parameters/metrics"
      responses:
        "200":
          description: The domain.
          content: {application/json: {schema: {$ref: "#/components/schemas/DomainDocument"}}}
        "404": {$ref: "#/components/responses/Error", description: There is no such domain.}
        "409": {$ref: "#/components/responses/Error", description: Several have that name or UUID.}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/cpus:
    get:
      summary: The online physical CPUs, and what no domain owns. `detail` defaults to `events`.
      parameters:
        - $ref: "#/components/parameters/detail"
        - $ref: "#/components/parameters/metrics"
      responses:
        "200":
          description: The CPUs.
          content: {application/json: {schema: {$ref: "#/components/schemas/CpusDocument"}}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/events:
    get:
      summary: For each kind of core, what is being counted and what could be.
      responses:
        "200":
          description: The events, groups and metrics.
          content: {application/json: {schema: {$ref: "#/components/schemas/EventsDocument"}}}
        default: {$ref: "#/components/responses/Error"}

  /api/v1/measurements:
    post:
      summary: Starts a measurement. All that happens after the response is in it.
      description: Needs no body. Send no `Origin`, and no `Content-Type` or `application/json`.
      parameters:
        - name: lifetime
          in: query
          description: Seconds after its latest use at which the measurement is dropped.
          schema: {type: integer, minimum: 1, maximum: 604800, default: 7200}
      responses:
        "201":
          description: It has started.
          headers:
            Location: {schema: {type: string}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Started"}}}
        "403": {$ref: "#/components/responses/Error", description: The request has an Origin.}
        "415": {$ref: "#/components/responses/Error", description: The request is a form.}
        "429":
          $ref: "#/components/responses/Error"
          description: 32 are open, or, with Retry-After, requests exceed 100 a second.
        default: {$ref: "#/components/responses/Error"}

  /api/v1/measurements/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string, pattern: "^[0-9a-f]{32}$"}}
    get:
      summary: >-
        Reports what happened since the start, up to the request at least. `detail` defaults to
        `events`.
      parameters: &report-parameters
        - name: domain
          in: query
          description: >-
            Reports only the domains that this names, and no CPUs. Several can match: a guest that
            rebooted meanwhile is two domains with one name.
          schema: {type: string}
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/detail"
        - $ref: "#/components/parameters/metrics"
      responses: &report-responses
        "200":
          description: The report.
          content: {application/json: {schema: {$ref: "#/components/schemas/ReportDocument"}}}
        "404": {$ref: "#/components/responses/Error", description: No such measurement or domain.}
        "410":
          $ref: "#/components/responses/Error"
          description: A reload changed the events, or too many domains were destroyed.
        "429": {$ref: "#/components/responses/Error", description: Too many requests.}
        default: {$ref: "#/components/responses/Error"}
    post:
      summary: >-
        Reports as GET does, and starts again from the same collection, so that successive reports
        add up with no gap.
      parameters: *report-parameters
      responses: *report-responses
    delete:
      summary: Ends the measurement, without a report.
      responses:
        "204": {description: It has ended.}
        "404": {$ref: "#/components/responses/Error", description: There is no such measurement.}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    password: {type: http, scheme: basic}
    certificate: {type: mutualTLS}

  parameters:
    detail:
      name: detail
      in: query
      description: >-
        `metrics` is what a table needs. `events` adds each count, each group's coverage, and the
        other totals. `vcpus` adds all of that for each vCPU.
      schema: {enum: [metrics, events, vcpus]}
    metrics:
      name: metrics
      in: query
      description: >-
        Gives only these derived metrics, which makes a long list cheaper. A name that the daemon
        does not compute is left out.
      schema: {type: string, examples: ["ipc,l1d_mpki"]}
    by:
      name: by
      in: query
      description: What `domain` is, whatever it looks like.
      schema: {enum: [domid, name, uuid]}

  responses:
    Error:
      description: 400, 401, 404, 405, 413 or 429; or 503 when there is nothing to answer from.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string, description: One line for a person; safe for a terminal.}

  schemas:
    Number: {type: [number, "null"]}
    Count: {type: [integer, "null"], minimum: 0, description: Can exceed 2^53.}
    Mode:
      enum: [guest, user, kernel, hypervisor]
      description: Guest is user plus kernel. An event's modes never overlap.
    Code: {type: string, pattern: "^0x[0-9a-f]+$"}

    Status:
      description: The members that open every document.
      type: object
      required: [up, stale, instance, age_seconds, interval_seconds, window_seconds, source, pmu]
      properties:
        up: {type: boolean, description: The latest collection succeeded and is not stale.}
        stale: {type: boolean, description: The age exceeds three intervals and two seconds.}
        instance:
          type: string
          description: Changes when the daemon restarts, which starts counts and generations afresh.
        age_seconds: {$ref: "#/components/schemas/Number"}
        interval_seconds: {type: number, description: How often the daemon collects.}
        window_seconds: {$ref: "#/components/schemas/Number"}
        source: {enum: [xen, simulator, null]}
        pmu:
          type: [object, "null"]
          required: [available, status, remedy]
          properties:
            available: {type: boolean}
            status: {enum: [ok, no_driver, no_pmu, disabled, guest_owns_pmu, no_counters, stalled]}
            remedy: {type: [string, "null"], description: The cause and its fix; null if ok.}

    Usage:
      description: What a domain, a vCPU, a CPU or an unowned share used.
      type: object
      required: [cpu_ratio, steal_ratio, cpu_seconds, memory_bytes_per_second, cores]
      properties:
        cpu_ratio: {$ref: "#/components/schemas/Number", description: 2 is two busy CPUs.}
        steal_ratio: {$ref: "#/components/schemas/Number", description: Runnable but waiting.}
        cpu_seconds: {$ref: "#/components/schemas/Number"}
        steal_seconds: {$ref: "#/components/schemas/Number", description: From detail=events.}
        uncounted_seconds: {$ref: "#/components/schemas/Number", description: From detail=events.}
        switches: {$ref: "#/components/schemas/Count", description: From detail=events.}
        memory_bytes_per_second:
          $ref: "#/components/schemas/Number"
          description: Memory traffic on all kinds of core together.
        cores:
          description: >-
            One entry for each kind of core on which it has counts, that with the most cycles first.
            Empty without a PMU.
          type: array
          items: {$ref: "#/components/schemas/CoreUsage"}

    CoreUsage:
      type: object
      required: [core, cycles_per_second, least_coverage, metrics]
      properties:
        core: {type: string, examples: [cortex-a72]}
        cycles_per_second: {$ref: "#/components/schemas/Number", description: User plus kernel.}
        least_coverage:
          $ref: "#/components/schemas/Number"
          description: The lowest coverage of any event; 1 if nothing is an estimate.
        metrics:
          description: Derived metrics by name, such as ipc. /api/v1/events has their formulas.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Number"}
        coverage:
          description: From detail=events. Each group's share of the running time, from 0 to 1.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Number"}
        events:
          description: From detail=events. An event that the core lacks is not listed.
          type: array
          items:
            type: object
            required: [event, mode, count, per_second, coverage, exact]
            properties:
              event: {type: string}
              mode: {$ref: "#/components/schemas/Mode"}
              count: {$ref: "#/components/schemas/Count", description: Null if not counted.}
              per_second: {$ref: "#/components/schemas/Number"}
              coverage: {$ref: "#/components/schemas/Number"}
              exact: {type: boolean, description: Otherwise the count is a scaled estimate.}

    Domain:
      allOf: [{$ref: "#/components/schemas/Usage"}]
      required:
        [domid, name, uuid, generation, state, online_vcpus, memory_bytes, memory_traffic_share]
      properties:
        domid: {type: integer}
        name:
          type: string
          description: >-
            Domain-N if it has none. Invalid bytes become U+FFFD. It can hold markup and control
            characters, and need not be unique.
        uuid: {type: string, format: uuid}
        generation:
          $ref: "#/components/schemas/Count"
          description: Tells a reused domid from its predecessor.
        state: {enum: [running, blocked, paused, shutdown, crashed, dying]}
        partial:
          type: boolean
          description: Only in a report. It was destroyed meanwhile, and its last counts are lost.
        online_vcpus: {type: integer}
        memory_bytes: {$ref: "#/components/schemas/Count"}
        memory_traffic_share:
          $ref: "#/components/schemas/Number"
          description: Its part of all domains' memory_bytes_per_second, from 0 to 1.
        vcpus:
          description: With detail=vcpus.
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Usage"}]
            required: [vcpu, online]
            properties:
              vcpu: {type: integer}
              online: {type: boolean}

    Domains:
      required: [totals, domains]
      properties:
        totals:
          description: Of all domains, whatever the parameters say.
          type: object
          required:
            - domains
            - cpus
            - online_vcpus
            - memory_bytes
            - cpu_ratio
            - steal_ratio
            - memory_bytes_per_second
          properties:
            domains: {type: integer}
            cpus: {type: integer, description: Online physical CPUs.}
            online_vcpus: {type: integer}
            memory_bytes: {type: integer}
            cpu_ratio: {$ref: "#/components/schemas/Number"}
            steal_ratio: {$ref: "#/components/schemas/Number"}
            memory_bytes_per_second: {$ref: "#/components/schemas/Number"}
        domains: {type: array, items: {$ref: "#/components/schemas/Domain"}}

    Cpus:
      properties:
        cpus:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Usage"}]
            required: [cpu, core, mode]
            properties:
              cpu: {type: integer}
              core: {type: [string, "null"]}
              mode: {enum: [normal, quiet, excluded]}
        idle: {$ref: "#/components/schemas/Usage"}
        departed: {$ref: "#/components/schemas/Usage", description: Domains that have gone.}

    DomainsDocument:
      allOf: [{$ref: "#/components/schemas/Status"}, {$ref: "#/components/schemas/Domains"}]
    DomainDocument:
      allOf: [{$ref: "#/components/schemas/Status"}, {$ref: "#/components/schemas/Domain"}]
    CpusDocument:
      allOf: [{$ref: "#/components/schemas/Status"}, {$ref: "#/components/schemas/Cpus"}]
      required: [cpus, idle, departed]
    ReportDocument:
      allOf:
        - $ref: "#/components/schemas/Status"
        - $ref: "#/components/schemas/Domains"
        - $ref: "#/components/schemas/Cpus"

    Started:
      type: object
      required: [id, lifetime_seconds]
      properties:
        id: {type: string, pattern: "^[0-9a-f]{32}$"}
        lifetime_seconds: {type: integer}

    Attempts:
      type: object
      required: [attempts, errors, last_successful, last_error]
      properties:
        attempts: {type: integer}
        errors: {type: integer}
        last_successful: {type: boolean}
        last_error: {type: [string, "null"], description: Null if the latest attempt succeeded.}

    HostDocument:
      allOf: [{$ref: "#/components/schemas/Status"}]
      required: [version, hypervisor, collection, reload, http_restarts]
      properties:
        version: {type: string, description: xenpmud's.}
        collection: {$ref: "#/components/schemas/Attempts"}
        reload: {$ref: "#/components/schemas/Attempts"}
        http_restarts: {type: integer}
        hypervisor:
          type: [object, "null"]
          required: [version, cpus, domains, tick_seconds, cores]
          properties:
            version: {type: string}
            cpus: {type: integer}
            domains: {type: integer}
            tick_seconds: {type: number, description: The mean length of a turn.}
            cores:
              type: array
              items:
                type: object
                required: [core, midr, counters, counter_bits, turns, cpus]
                properties:
                  core: {type: string}
                  midr: {$ref: "#/components/schemas/Code"}
                  counters: {type: integer, description: Beside the cycle counter.}
                  counter_bits: {type: integer}
                  turns: {type: integer}
                  cpus: {type: array, items: {type: integer}}

    Offer:
      type: object
      required: [name, help, counted]
      properties:
        name: {type: string}
        help: {type: string}
        counted: {type: boolean}
        code: {$ref: "#/components/schemas/Code", description: Of an event.}

    EventsDocument:
      allOf: [{$ref: "#/components/schemas/Status"}]
      required: [cores]
      properties:
        cores:
          type: array
          items:
            type: object
            required: [core, counted, metrics, groups, events]
            properties:
              core: {type: string}
              counted:
                type: array
                items:
                  type: object
                  required: [event, mode, code, exact, help]
                  properties:
                    event: {type: string}
                    mode: {$ref: "#/components/schemas/Mode"}
                    code: {$ref: "#/components/schemas/Code"}
                    exact: {type: boolean}
                    help: {type: string}
              metrics:
                description: Those that this core computes.
                type: array
                items:
                  type: object
                  required: [name, help, formula]
                  properties:
                    name: {type: string}
                    help: {type: string}
                    formula: {type: string}
              groups:
                description: The built-in groups that it could count.
                type: array
                items: {$ref: "#/components/schemas/Offer"}
              events:
                description: The events that it could count.
                type: array
                items: {$ref: "#/components/schemas/Offer"}
