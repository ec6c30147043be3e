// Runs BullMQ's jobs on the server at REDIS_URL. See scripts/jobs.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");

const PATIENCE_MILLIS = 30_000;
const url = new URL(process.env.REDIS_URL);
const options = { connection: { host: url.hostname, port: Number(url.port) } };

const processors = {
  add: (job) => job.data.terms.reduce((sum, term) => sum + term, 0),
  echo: async (job) => {
    await job.updateProgress(50);
    await job.log("half way");
    return job.data;
  },
  now: () => Date.now(),
  flaky: (job) => {
    if (job.attemptsMade < 2) throw new Error("not yet");
    return job.attemptsMade + 1;
  },
  total: async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b),
};

async function main() {
  const queue = new Queue("work", options);
  const events = new QueueEvents("work", options);
  const flows = new FlowProducer(options);
  await events.waitUntilReady();
  const result = (job) => job.waitUntilFinished(events, PATIENCE_MILLIS);

  // These are queued before there is a worker, so their priorities decide.
  const late = await queue.add("now", {}, { priority: 9 });
  const early = await queue.add("now", {}, { priority: 1 });
  const order = [];
  const worker = new Worker(
    "work",
    async (job) => {
      order.push(job.id);
      return processors[job.name](job);
    },
    options,
  );
  for (const part of [queue, events, flows, worker]) {
    part.on("error", (error) => {
      console.error(error);
      process.exit(1);
    });
  }
  await result(late);
  assert.deepEqual(order, [early.id, late.id]);
  console.log("prioritized");

  const data = { text: "é/\n", tags: [], nested: { none: null, half: 0.5 } };
  const plain = await queue.add("echo", data);
  assert.deepEqual(await result(plain), data);
  assert.equal((await queue.getJob(plain.id)).progress, 50);
  assert.deepEqual((await queue.getJobLogs(plain.id)).logs, ["half way"]);
  const many = await queue.addBulk([1, 2, 3].map((n) => ({ name: "add", data: { terms: [n, n] } })));
  assert.deepEqual(await Promise.all(many.map(result)), [2, 4, 6]);
  console.log("plain");

  const delayed = await queue.add("now", {}, { delay: 1000 });
  assert.equal(await delayed.getState(), "delayed");
  assert.ok((await result(delayed)) >= delayed.timestamp + 1000);
  console.log("delayed");

  const backoff = { type: "exponential", delay: 100 };
  assert.equal(await result(await queue.add("flaky", {}, { attempts: 3, backoff })), 3);
  const hopeless = await queue.add("flaky", {}, { attempts: 2, backoff });
  await assert.rejects(result(hopeless), /not yet/);
  assert.equal(await hopeless.getState(), "failed");
  console.log("retried");

  const child = (...terms) => ({ name: "add", queueName: "work", data: { terms } });
  const parent = (...children) => ({ name: "total", queueName: "work", children });
  const flow = await flows.add(parent(child(1, 2), parent(child(10), child(20, 30))));
  assert.equal(await result(flow.job), 63);
  console.log("dependent");

  await queue.upsertJobScheduler("tick", { every: 200, limit: 3 }, { name: "now" });
  const ticks = () => order.filter((id) => id.startsWith("repeat:tick")).length;
  while (ticks() < 3) await once(worker, "completed", { signal: AbortSignal.timeout(PATIENCE_MILLIS) });
  console.log("repeated");

  assert.equal((await queue.getWorkers()).length, 1);
  await worker.close();
  const counts = await queue.getJobCounts("completed", "failed", "waiting", "active");
  assert.deepEqual(counts, { completed: 16, failed: 1, waiting: 0, active: 0 });
  await queue.obliterate();
  assert.equal(await queue.getCompletedCount(), 0);
  await Promise.all([events, flows, queue].map((part) => part.close()));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
