-- Changes one member on each current board, whose two keys are in KEYS. From ARGV[7] on come the
-- boards' deadlines. The caller worked out the boards for the day from `starts` to `ends`.
local whole, now, boards = require('whole'), require('clock').millis, require('leaderboard/board')
local step, starts, ends = ARGV[1], whole.parse(ARGV[2]), whole.parse(ARGV[3])
local leader, name, amount = ARGV[4], ARGV[5], whole.parse(ARGV[6])
if now < starts or now >= ends then
  return { 'another day', now }
end

-- Redis does not roll back, so every board is checked before any is changed.
---@type { board: Board, entry: string?, score: number?, deadline: string }[]
local places = {}
for i = 1, #KEYS / 2 do
  local board = boards.open(KEYS[2 * i - 1], KEYS[2 * i], leader)
  if board.is_mismatched and step ~= 'remove' then
    return redis.error_reply('LEADER mismatch')
  end
  local entry, score = boards.find(board, name)
  -- The sum itself could be rounded back into range.
  local old = score or 0
  if step == 'incr' and (amount > whole.MAX - old or amount < -whole.MAX - old) then
    return { 'overflow', old }
  end
  places[i] = { board = board, entry = entry, score = score, deadline = ARGV[6 + i] }
end

local changed = 0
for _, place in ipairs(places) do
  local board, old = place.board, place.score
  local new = step == 'incr' and (old or 0) + amount or amount
  local is_worse = old and (new < old) == board.is_reversed
  if step == 'remove' then
    changed = changed + (boards.remove(board, name) and 1 or 0)
  elseif new ~= old and not (step == 'submit' and is_worse) then
    boards.put(board, name, new, place.entry)
    if place.deadline ~= '' then
      redis.call('PEXPIREAT', board.scores, place.deadline)
      redis.call('PEXPIREAT', board.ties, place.deadline)
    end
    changed = changed + 1
  end
end
return { 'done', changed }
