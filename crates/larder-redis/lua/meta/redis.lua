---@meta
-- What Redis gives a script, for the type checker.

---@type string[]
KEYS = {}

---@type string[]
ARGV = {}

---@class Redis
---@field call fun(command: string, ...: string|number): any
---@field pcall fun(command: string, ...: string|number): any
---@field error_reply fun(text: string): table
---@field sha1hex fun(text: string): string
---@field replicate_commands fun(): boolean
---@field REDIS_VERSION string? Since Redis 7.
---@field allow_oom fun()? Only Larder has it.
---@field steady_millis number? Only Larder has it.
redis = {}
