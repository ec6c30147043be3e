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
redis = {}
