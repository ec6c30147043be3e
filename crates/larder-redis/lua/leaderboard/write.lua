-- Changes one member on each current board, whose two keys are in KEYS. From ARGV[8] on come the
-- boards' deadlines. The caller worked out the boards for the day from `starts` to `ends`.
-- The last key holds the leaderboard's settings, which the last two arguments give with a deadline.
-- If it has seasons, the key before that holds them, and the caller took them to be ARGV[7].
local whole, boards = require('whole'), require('leaderboard/board')
local now = require('clock').date_millis
local step, starts, ends = ARGV[1], whole.parse(ARGV[2]), whole.parse(ARGV[3])
local leader, name, amount = ARGV[4], ARGV[5], whole.parse(ARGV[6])
if now < starts or now >= ends then
  return { 'another day', now, false }
end

local settings_key, settings, keep_until = KEYS[#KEYS], ARGV[#ARGV - 1], ARGV[#ARGV]
local stored = redis.call('GET', settings_key)
if stored and stored ~= settings then
  return { 'other settings', 0, stored }
end

local seasons_key = ARGV[7] ~= '' and KEYS[#KEYS - 1]
local seasons = seasons_key and redis.call('GET', seasons_key)
if seasons_key and (seasons or '1:1') ~= ARGV[7] then
  return { 'another season', 0, seasons }
end

-- Redis does not roll back, so every board is checked before any is changed.
---@type { board: Board, entry: string?, score: number?, deadline: string }[]
local places = {}
for i = 1, (#KEYS - (seasons_key and 2 or 1)) / 2 do
  local board = boards.open(KEYS[2 * i - 1], KEYS[2 * i], leader)
  if board.is_mismatched and step ~= 'remove' then
    return redis.error_reply('LEADER mismatch')
  end
  local entry, score = boards.find(board, name)
  -- The sum itself could be rounded back into range.
  local old = score or 0
  if step == 'incr' and (amount > whole.MAX - old or amount < -whole.MAX - old) then
    return { 'overflow', old, false }
  end
  places[i] = { board = board, entry = entry, score = score, deadline = ARGV[7 + i] }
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

if step ~= 'remove' then
  -- While a slot migrates, a script runs only where all its keys exist.
  if seasons_key and not seasons then
    redis.call('SET', seasons_key, ARGV[7])
  end
  ---@type number
  local left = redis.call('PTTL', settings_key)
  local is_too_short = left >= 0 and (keep_until == '' or now + left < whole.parse(keep_until))
  if not stored or is_too_short then
    redis.call('SET', settings_key, settings)
    if keep_until ~= '' then
      redis.call('PEXPIREAT', settings_key, keep_until)
    end
  end
elseif changed > 0 and leader == 'highest' and not seasons_key then
  local are_empty, last_deadline = true, 0
  for _, place in ipairs(places) do
    are_empty = are_empty and boards.is_empty(place.board)
    last_deadline = place.deadline ~= '' and math.max(last_deadline, whole.parse(place.deadline)) or last_deadline
  end
  -- The boards of earlier periods are gone by the time that today's would be.
  if are_empty and last_deadline > 0 then
    redis.call('PEXPIREAT', settings_key, whole.digits(last_deadline))
  elseif are_empty then
    redis.call('DEL', settings_key)
  end
end
return { 'done', changed, false }
