node-option: import=tsx
require: [test/support/thrift.ts, test/support/long-tests.ts, test/support/muster-hooks.ts]
# Tests wait for conditions and fail with their own, better message first. This only ends one that hangs.
timeout: 240s
slow: 30s
# A socket that a failed test left open must not keep the run from ending.
exit: true
