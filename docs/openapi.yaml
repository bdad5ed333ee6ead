openapi: 3.0.3
info:
  title: squall admin API
  version: "1"
  description: >-
    Controls one `squall serve` process, over plain HTTP. Each connection carries one request.
    A route answers 405 to the wrong method and 413 to a body over 16 MiB. Any other
    failure inside the gateway is a 500.
servers:
  - url: http://127.0.0.1:7373
security:
  - token: []

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the gateway is taking traffic. Upstreams are not checked.
      security: []
      responses:
        "200":
          description: It is.
          content: {text/plain: {schema: {type: string, example: ok}}}
        "503":
          description: It is shutting down.
          content: {text/plain: {schema: {type: string, example: draining}}}

  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics, listed in gateway.md
      security: []
      responses:
        "200":
          description: The text format, version 0.0.4.
          content: {text/plain: {schema: {type: string}}}

  /v1/status:
    get:
      operationId: status
      x-scopes: [read]
      summary: What is armed, and the traffic to each dependency
      responses:
        "200":
          description: The gateway's state.
          content: {application/json: {schema: {$ref: "#/components/schemas/State"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /v1/experiments/{name}/arm:
    post:
      operationId: arm
      x-scopes: [arm]
      summary: Start an experiment from the gateway's file, or show what it would touch
      description: A query or an unknown key is refused with 400, so a misspelt dry run never arms.
      parameters: [{$ref: "#/components/parameters/Name"}]
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        "200":
          description: A dry run. With a JSON key it takes 2 s, to sample request bodies.
          content: {application/json: {schema: {$ref: "#/components/schemas/Arming"}}}
        "201":
          description: >-
            Armed. With `abort.command` or `abort.prometheus`, the reply waits for its first answer, up to 10 s; if that
            failed, the run has already aborted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Arming"}}}
        "400": {$ref: "#/components/responses/BadBody"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "409":
          description: It is armed already, another is armed on its broker, or the fingerprint differs.
          content: &failure {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
        "422":
          description: It could reach beyond its blast radius, or its tasks cannot be followed.
          content: *failure
        "503":
          description: The gateway is shutting down, or its fleet's database or a replica is silent.
          content: *failure

  /v1/experiments/{name}/halt:
    post:
      operationId: halt
      x-scopes: [halt]
      summary: Stop one experiment and release its held calls
      parameters: [{$ref: "#/components/parameters/Name"}]
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        "200": {$ref: "#/components/responses/Halted"}
        "400": {$ref: "#/components/responses/BadBody"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "503": &untold
          description: This replica has stopped, but cannot reach the rest of its fleet.
          content: *failure

  /v1/halt:
    post:
      operationId: haltAll
      x-scopes: [halt]
      summary: Stop every experiment and release all held calls
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        "200": {$ref: "#/components/responses/Halted"}
        "400": {$ref: "#/components/responses/BadBody"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": *untold

  /v1/task-ids:
    post:
      operationId: taskIds
      x-scopes: [arm]
      summary: Give the ids under which live tasks with these keys are recorded
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Keys"}}}
      responses:
        "200":
          description: An id for each key, whether or not a task had it.
          content: {application/json: {schema: {$ref: "#/components/schemas/TaskIds"}}}
        "400": {$ref: "#/components/responses/BadBody"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": *untold

  /v1/runs/{run}:
    get:
      operationId: run
      x-scopes: [read, arm]
      summary: The progress or result of one of the latest runs of this gateway or its fleet
      parameters:
        - {name: run, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The result, as `squall run --json` writes it.
          content: {application/json: {schema: {type: object}}}
        "202":
          description: It is not judged yet.
          content: {application/json: {schema: {$ref: "#/components/schemas/ArmedState"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}

  /v1/traces:
    post:
      operationId: traces
      x-scopes: [publish]
      summary: Receive an OTLP/HTTP export, whose root spans end live tasks
      description: The address in `gateway.otlp` serves this route alone, with no token.
      requestBody:
        required: true
        description: An ExportTraceServiceRequest, which may be compressed.
        content:
          application/x-protobuf: {schema: {type: string, format: binary}}
          application/json: {schema: {type: object}}
      responses:
        "200":
          description: Taken. The reply is an empty message in the request's format.
        "400": {$ref: "#/components/responses/BadBody"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "415":
          description: The content type is neither of the two.
          content: *failure

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: >-
        The admin token (SQUALL_ADMIN_TOKEN, or else the content of .squall/admin.token), or one
        from `squall token create` for the gateway's project, with any of the route's `x-scopes`.
        While the gateway cannot read its ledger, the second kind gets 503, except to halt.

  parameters:
    Name:
      name: name
      in: path
      required: true
      description: The experiment's name.
      schema: {type: string}

  requestBodies:
    Request:
      description: Optional, as is each field. Halting uses only `by`, and ignores unknown keys.
      content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}

  responses:
    Halted:
      description: No fault is in place. Halting what was not armed is no error.
      content: {application/json: {schema: {$ref: "#/components/schemas/Halted"}}}
    BadBody: {description: The body cannot be read., content: *failure}
    Unauthorized: {description: "The token is missing, wrong, expired or revoked.", content: *failure}
    Forbidden: {description: The token lacks the scope or the project., content: *failure}
    Unknown: {description: The gateway knows nothing by that name., content: *failure}

  schemas:
    Request:
      type: object
      properties:
        by: {type: string, description: "Who asks, for the record. A scoped token's holder replaces it."}
        commit: {type: string, description: "The agent's commit, for the record."}
        fingerprint: {type: string, description: "If given, the gateway's experiment must have it."}
        seed:
          type: integer
          minimum: 0
          nullable: true
          description: Decides cohorts and faults. Random if left out.
        dry_run: {type: boolean, default: false}

    Arming:
      type: object
      properties:
        experiment: {type: string}
        question: {type: string}
        run: {type: string, description: The run's id. Empty for a dry run.}
        seed: {type: integer, minimum: 0}
        faults: {type: array, items: {type: string}, description: Each fault in words.}
        reach: {type: string, description: The blast radius in words.}
        stops: {type: array, items: {type: string}, description: Each stop rule in words.}
        replicas: {type: array, items: {type: string}, description: Those of the fleet; none outside one.}
        dependencies: {type: array, items: {$ref: "#/components/schemas/DependencyState"}}

    ArmedState:
      type: object
      properties:
        experiment: {type: string}
        run: {type: string}
        state:
          type: string
          enum: [armed, finishing]
          description: It is `finishing` once the fault is lifted.
        by: {type: string}
        since: {type: string, format: date-time}
        left_ms: {type: integer, description: Until the fault lapses.}
        max_tasks: {type: integer}
        treated: {type: integer, description: Tasks taken into the treatment.}
        controls: {type: integer, description: Live tasks taken into the control.}
        open: {type: integer, description: Tasks of both groups that are not judged yet.}
        bad: {type: integer, description: Treated tasks that count toward `abort.bad_tasks`.}
        faults_fired: {type: integer}
        stopped_by: {type: string, description: Why it stopped. Empty while it is armed.}

    DependencyState:
      type: object
      properties:
        name: {type: string, description: The agent's own listener is `task`.}
        listen: {type: string}
        upstream: {type: string, description: Only its origin.}
        calls: {type: integer, description: Since the gateway started.}
        examined: {type: integer, description: HTTP calls that were searched for a key.}
        keyed_share:
          type: number
          minimum: 0
          maximum: 1
          nullable: true
          description: The share of those that had one. Null if none was searched.
        routing: {$ref: "#/components/schemas/RoutingState"}

    RoutingState:
      type: object
      nullable: true
      description: What the proxy at `front` has sent in the last minute. Null with no `front`.
      properties:
        front: {type: string}
        slice: {type: number, description: The share of all task keys that the file asks for.}
        arriving: {type: number, description: The share that has arrived.}
        outside_slice: {type: boolean, description: Whether any key outside the slice has.}

    State:
      type: object
      properties:
        version: {type: string}
        started: {type: string, format: date-time}
        draining: {type: boolean}
        armed: {type: array, items: {$ref: "#/components/schemas/ArmedState"}}
        dependencies: {type: array, items: {$ref: "#/components/schemas/DependencyState"}}

    Halted:
      type: object
      properties:
        halted: {type: array, items: {type: string}, description: The experiments that this stopped.}

    Keys:
      type: object
      properties:
        keys: {type: array, maxItems: 1000, items: {type: string}}

    TaskIds:
      type: object
      properties:
        ids: {type: array, items: {type: string}, description: In the order of the keys.}

    Failure:
      type: object
      properties:
        error: {type: string, description: "The cause, and what to do."}
