# Runs Sidekiq's jobs on the server at REDIS_URL. See scripts/jobs.

require "sidekiq"
require "sidekiq/api"

PATIENCE_SECONDS = 60

Sidekiq.configure_server do |config|
  # Sidekiq 7 has moved its settings.
  (config.respond_to?(:[]=) ? config : config.options)[:poll_interval_average] = 0.5
end

# Sidekiq keeps no results, so each job pushes its own onto a list.
module Reporting
  def report(list, result)
    Sidekiq.redis { |redis| redis.rpush(list, result.to_s) }
  end
end

class Add
  include Sidekiq::Worker
  include Reporting

  def perform(list, a, b) = report(list, a + b)
end

class Now
  include Sidekiq::Worker
  include Reporting

  def perform(list) = report(list, Time.now.to_f)
end

class Flaky
  include Sidekiq::Worker
  include Reporting
  sidekiq_retry_in { 1 }

  def perform(list)
    attempt = Sidekiq.redis { |redis| redis.incr("attempts:#{jid}") }
    raise "not yet" if attempt < 2

    report(list, attempt)
  end
end

# The free Sidekiq has no batches. The part that ends last queues the job that depends on them all.
class Part
  include Sidekiq::Worker

  def perform(list, term)
    sum, left = Sidekiq.redis do |redis|
      redis.multi do |transaction|
        transaction.incrby("sum", term)
        transaction.decr("parts")
      end
    end
    Add.perform_async(list, sum, 100) if left.zero?
  end
end

def eventually(what)
  deadline = Time.now + PATIENCE_SECONDS
  until (value = yield)
    raise "no #{what} in #{PATIENCE_SECONDS} s" if Time.now > deadline

    sleep 0.05
  end
  value
end

def result(list) = eventually("result in #{list}") { Sidekiq.redis { |redis| redis.lpop(list) } }

def expect(actual, wanted)
  raise "wanted #{wanted.inspect}, got #{actual.inspect}" unless wanted === actual
end

def check
  Add.perform_async("plain", 2, 3)
  expect result("plain"), "5"
  puts "plain"

  start = Time.now.to_f
  Now.perform_in(2, "delayed")
  expect Sidekiq::ScheduledSet.new.size, 1
  expect result("delayed").to_f, (start + 2..)
  puts "delayed"

  Flaky.perform_async("retried")
  hopeless = Flaky.set(retry: 0).perform_async("hopeless")
  expect result("retried"), "2"
  expect eventually("dead job") { Sidekiq::DeadSet.new.find_job(hopeless) }["error_message"], "not yet"
  puts "retried"

  Sidekiq.redis { |redis| redis.set("parts", 3) }
  Sidekiq::Client.push_bulk("class" => Part, "args" => [1, 2, 3].map { |term| ["dependent", term] })
  expect result("dependent"), "106"
  puts "dependent"

  expect Sidekiq::ProcessSet.new.size, 1
  eventually("statistics") { Sidekiq::Stats.new.then { |stats| [stats.processed, stats.failed] == [9, 2] } }
end

if $PROGRAM_NAME == __FILE__
  worker = spawn("sidekiq", "--require", File.expand_path(__FILE__), "--concurrency", "2")
  begin
    check
  ensure
    Process.kill("TERM", worker)
  end
  expect Process.wait2(worker).last.exitstatus, 0
end
