-- Every step on the board of one period. ARGV[1] names one, ARGV[2] is the caller's leader, and the
-- rest are its arguments.
local whole, boards = require('whole'), require('leaderboard/board')
local board = boards.open(KEYS[1], KEYS[2], ARGV[2])
if board.is_mismatched and ARGV[1] ~= 'remove' then
  return redis.error_reply('LEADER mismatch')
end
---@type number
local total = redis.call('ZCARD', board.scores)

---@alias Row { [1]: string, [2]: number, [3]: number, [4]: number } A name, score, rank and place.

---@param entry string
---@return number
local function rank_of(entry)
  return redis.call(board.is_reversed and 'ZREVRANK' or 'ZRANK', board.scores, entry)
end

---@param score number
---@return number
local function place_of(score)
  local beyond = '(' .. whole.digits(score)
  if board.is_reversed then
    return 1 + redis.call('ZCOUNT', board.scores, beyond, '+inf')
  end
  return 1 + redis.call('ZCOUNT', board.scores, '-inf', beyond)
end

-- Adds the rank and the place to each of `rows`, which are in order.
---@param rows Row[]
---@param first_rank number
---@param first_place number
---@return Row[]
local function numbered(rows, first_rank, first_place)
  for i, row in ipairs(rows) do
    local above = rows[i - 1]
    row[3] = first_rank + i - 1
    row[4] = not above and first_place or above[2] == row[2] and above[4] or row[3] + 1
  end
  return rows
end

---@param from number
---@param to number
---@return Row[]
local function range(from, to)
  local last = math.min(to, total) - 1
  if from > last then
    return {}
  end
  local command = board.is_reversed and 'ZREVRANGE' or 'ZRANGE'
  local found =
    redis.call(command, board.scores, whole.digits(from), whole.digits(last), 'WITHSCORES')
  local rows = {}
  for i = 1, #found, 2 do
    rows[#rows + 1] = { boards.name_in(found[i]), whole.parse(found[i + 1]) }
  end
  return numbered(rows, from, place_of(rows[1][2]))
end

---@type table<string, fun(): any>
local steps = {}

steps.len = function()
  return total
end

steps.score = function()
  local _, score = boards.find(board, ARGV[3])
  return score or false
end

steps.range = function()
  return range(whole.parse(ARGV[3]), whole.parse(ARGV[4]))
end

steps.count_by_score = function()
  return redis.call('ZCOUNT', board.scores, ARGV[3], ARGV[4])
end

steps.range_by_score = function()
  local lowest, highest = ARGV[3], ARGV[4]
  local better = board.is_reversed and { '(' .. highest, '+inf' } or { '-inf', '(' .. lowest }
  local first = redis.call('ZCOUNT', board.scores, better[1], better[2])
  return range(first, first + math.min(steps.count_by_score(), whole.parse(ARGV[5])))
end

steps.top_and_standing = function()
  local entry, score = boards.find(board, ARGV[4])
  local standing = entry and score and { score, rank_of(entry), place_of(score), total }
  return { range(0, whole.parse(ARGV[3])), standing or false }
end

steps.around = function()
  local entry, each_side = boards.find(board, ARGV[3]), whole.parse(ARGV[4])
  if not entry then
    return {}
  end
  local rank = rank_of(entry)
  return range(math.max(rank - each_side, 0), rank + each_side + 1)
end

steps.among = function()
  local rows, seen = {}, {}
  for i = 3, #ARGV do
    local entry, score = boards.find(board, ARGV[i])
    if entry and not seen[entry] then
      seen[entry] = true
      rows[#rows + 1] = { ARGV[i], score, rank_of(entry) }
    end
  end
  table.sort(rows, function(a, b)
    return a[3] < b[3]
  end)
  return numbered(rows, 0, 1)
end

steps.remove = function()
  return boards.remove(board, ARGV[3])
end

return steps[ARGV[1]]()
