// The tests of the store and the outbox once more, on PostgreSQL.
process.env.TEST_ENGINE = "postgres";
await import("./record.test.ts");
await import("./checkpoints.test.ts");
await import("./forget.test.ts");
await import("../outbox/pump.test.ts");

export {};
