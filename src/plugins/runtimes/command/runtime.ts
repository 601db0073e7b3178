import type { Runtime } from "../../../contracts/runtime.ts";
import { ByteCollector } from "../../../lib/bytes.ts";
import { fail, ok } from "../../../lib/result.ts";
import { versioned } from "../base-url.ts";

/** Any program: the prompt on stdin, the reply on stdout. */
export const command: Runtime = {
  modelDefaults: ({ url }) =>
    url === undefined
      ? fail(
          "Bulkhead cannot tell which provider this command uses. Set `url`, such as https://api.openai.com/v1.",
        )
      : ok({ url }),

  // Bulkhead does not know this program's tools. What they do is checked as programs and requests.
  declaredTools: () => null,

  launch({ agent, prompt, decoy }) {
    const output = new ByteCollector();
    const { model } = agent;
    return {
      argv: agent.argv,
      env: model
        ? {
            BULKHEAD_MODEL_URL: model.url,
            BULKHEAD_MODEL_KEY: decoy,
            ...(model.name !== undefined && { BULKHEAD_MODEL: model.name }),
            ANTHROPIC_BASE_URL: model.url.replace(/\/v1$/, ""),
            ANTHROPIC_API_KEY: decoy,
            OPENAI_BASE_URL: versioned(model.url),
            OPENAI_API_KEY: decoy,
          }
        : {},
      stdin: [agent.instructions?.text.trim(), prompt].filter(Boolean).join("\n\n"),
      read(bytes) {
        output.push(bytes);
        return [];
      },
      finish: (exitCode) => ({
        reply: output
          .take()
          .toString()
          .replace(/\r?\n$/, ""),
        failure: exitCode === 0 ? undefined : `The command exited with ${exitCode}.`,
      }),
    };
  },
};
