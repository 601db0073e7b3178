// A platform that takes its own events, and gives each a sandboxed turn. Run: node examples/embed/main.js
import { fileURLToPath } from "node:url";
import { bindPolicy, createHost, decide, loadConfig, planTurn, requestAction, triggerNamed } from "bulkhead";

const { config, vault } = await loadConfig(fileURLToPath(new URL("bulkhead.yaml", import.meta.url)));
const trigger = triggerNamed(config, "ticket");

// The platform vouches for the event. Bulkhead checks its scope values, and pins them.
const planned = planTurn(trigger, { origin: { source: "helpdesk" }, payload: { id: 17 } }, vault.redactor);
if (!planned.ok) throw new Error(planned.reason);

// `decide` is pure, so a policy can be asked before anything runs.
const policy = bindPolicy(trigger.rules, planned.value.scope);
for (const ticket of [17, 18]) {
  const action = requestAction("POST", `https://tracker.example/tickets/${ticket}/labels`, { label: "bug" });
  console.log(`label ticket ${ticket}: ${decide(policy, action).kind}`);
}

const host = await createHost({ config: { ...config, data: process.argv[2] ?? config.data }, vault });
host.events.on("entry", (_turn, { kind, summary }) => {
  if (kind === "held" || kind === "refusal") console.log(`${kind}: ${JSON.stringify(summary)}`);
});
try {
  const turn = await host.run(trigger, planned.value);
  console.log(`${turn.status}: ${JSON.stringify(turn.reply ?? turn.reason)}`);
} finally {
  await host.close();
}
