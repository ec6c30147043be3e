-- Adds `entry` as a holder if there is room, and answers with a new fencing token and the one that
-- it would inherit, or 0. Otherwise answers with 0, 0, the milliseconds until an entry runs out, and
-- a number to line up with if `place` is `new`.
--
-- `owner` may be empty, and `permits` 0 for no limit. A `place` in line is kept or taken up again.
local whole, clock, roster = require('whole'), require('clock'), require('lock/roster')
local entry, lease, owner = ARGV[1], whole.parse(ARGV[2]), ARGV[4]
local permits, place = whole.parse(ARGV[5]), ARGV[6]
local refusal = ARGV[7] == 'check' and require('eviction').refusal()
if refusal then
  return refusal
end
local is_exclusive, number = string.sub(entry, 1, 1) == 'w', string.match(place, ':(%d+)$')
local own_writers = owner == '' and 0 or roster.count('w:' .. owner)
local own_readers = owner == '' and 0 or roster.count('r:' .. owner)

---@return number
local function draw()
  local drawn = math.max(roster.token('last') + 1, clock.micros)
  if drawn >= whole.MAX then
    whole.fail('ERR increment or decrement would overflow')
  end
  roster.set_token('last', drawn)
  return drawn
end

---@param line 'qw'|'qr'
---@return number
local function ahead(line)
  -- Those in line may be waiting for this very owner.
  return own_writers + own_readers > 0 and 0 or roster.count(line, number)
end

---@return boolean
local function has_room()
  if roster.count('w') + ahead('qw') > own_writers then
    return false
  end
  local readers = roster.count('r') + ahead('qr')
  if is_exclusive then
    return readers == own_readers
  end
  return permits == 0 or readers < permits
end

if number then
  roster.waive_memory_limit()
end
if not has_room() then
  local drawn = place == 'new' and draw() or 0
  if number then
    roster.put(place, lease)
  end
  if place ~= '' then
    roster.set_expiry()
  end
  return { 0, 0, roster.deadline_at(0) - clock.millis, drawn }
end

local fresh, inherited = draw(), own_writers > 0 and roster.token('writer') or 0
if is_exclusive and inherited == 0 then
  roster.set_token('writer', fresh)
end
roster.put(entry, lease)
if number then
  roster.remove(place)
end
roster.set_expiry()
roster.reap_others()
-- Another waiter of this owner may come in now.
if owner ~= '' then
  roster.wake_waiters()
end
return { fresh, inherited, 0, 0 }
