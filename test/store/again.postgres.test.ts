// The tests of the store and the outbox once more, on PostgreSQL.
process.env.TEST_ENGINE = "postgres";
await import("../engine/record/record.test.ts");
await import("../oversight/audit/checkpoints.test.ts");
await import("../oversight/audit/forget.test.ts");
await import("../engine/outbox/pump.test.ts");

export {};
