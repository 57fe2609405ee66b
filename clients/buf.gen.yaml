# Run by scripts/generate-clients, which installs the plugins.
version: v2
clean: true
inputs:
  - directory: proto
    paths:
      - proto/memsvc/v1/api_key.proto
      - proto/memsvc/v1/memory.proto
      - proto/memsvc/v1/record.proto
      - proto/memsvc/v1/session.proto
managed:
  enabled: true
  override:
    # A record's times are in microseconds, and late ones do not fit a JavaScript number.
    - field_option: jstype
      path: memsvc/v1/record.proto
      value: JS_STRING
plugins:
  - local: .tools/go/protoc-gen-go
    out: go/pb
    opt: module=memsvc.example/client/pb
  - local: .tools/go/protoc-gen-go-grpc
    out: go/pb
    opt: module=memsvc.example/client/pb
  - local: clients/typescript/node_modules/.bin/protoc-gen-ts_proto
    out: typescript/src/generated
    opt:
      - enumsAsLiterals=true
      - esModuleInterop=true
      - exportCommonSymbols=false
      - importSuffix=.js
      - outputJsonMethods=false
      - outputServices=generic-definitions
      - stringEnums=true
      - useExactTypes=false
      - useJsTypeOverride=true
