-- A board is a sorted set and a hash. A member of the set is 16 digits, which put equal scores in
-- order of arrival, and then the name. The hash has those digits for each `.<name>`, `arrivals` to
-- count from, and `leader`, which is `highest` or `lowest`.
local whole, migration = require('whole'), require('migration')
local TIE_DIGITS = 16

local boards = {}

---@class Board
---@field scores string
---@field ties string
---@field leader string
---@field is_reversed boolean
---@field is_mismatched boolean The caller wants the other direction than the board has.

---@param scores string
---@param ties string
---@param leader string
---@return Board
function boards.open(scores, ties, leader)
  local stored = redis.call('HGET', ties, 'leader') or leader
  return {
    scores = scores,
    ties = ties,
    leader = stored,
    is_reversed = stored == 'highest',
    is_mismatched = stored ~= leader,
  }
end

---@param entry string
---@return string
function boards.name_in(entry)
  return string.sub(entry, TIE_DIGITS + 1)
end

---@param board Board
---@param name string
---@return string? entry, number? score
function boards.find(board, name)
  local tie = redis.call('HGET', board.ties, '.' .. name)
  local score = tie and tonumber(redis.call('ZSCORE', board.scores, tie .. name))
  if score then
    return tie .. name, score
  end
end

---@param board Board
---@param name string
---@param score number
---@param old_entry string?
function boards.put(board, name, score, old_entry)
  local arrival = redis.call('HINCRBY', board.ties, 'arrivals', 1)
  local tie = string.format('%016.0f', board.is_reversed and whole.MAX - arrival or arrival)
  redis.call('HSET', board.ties, '.' .. name, tie, 'leader', board.leader)
  redis.call('ZADD', board.scores, whole.digits(score), tie .. name)
  if old_entry then
    redis.call('ZREM', board.scores, old_entry)
  end
end

---@param board Board
---@return boolean
function boards.is_empty(board)
  return migration.read('EXISTS', board.scores) ~= 1
end

---@param board Board
---@param name string
---@return boolean was_there
function boards.remove(board, name)
  local entry = boards.find(board, name)
  if not entry then
    return false
  end
  redis.call('ZREM', board.scores, entry)
  redis.call('HDEL', board.ties, '.' .. name)
  if boards.is_empty(board) then
    redis.call('DEL', board.ties)
  end
  return true
end

return boards
