// foliot's fleet and report site as tools for pi. Each is one call of the `foliot` program.
import { execFile } from "node:child_process";

const text = (description) => ({ type: "string", description });

function foliot(words, { cwd, signal, onOutput }) {
  return new Promise((resolve, reject) => {
    const options = { cwd, signal, maxBuffer: 1 << 26 };
    const child = execFile("foliot", words, options, (error, stdout, stderr) => {
      const complaint = stderr.trim().split("\n").at(-1) || error?.message;
      if (error) reject(new Error(`${complaint}\n${stdout}`.trim()));
      else resolve(stdout.trim());
    });
    if (onOutput) child.stdout.on("data", onOutput);
  });
}

// A model's words come after `--`, or joined to their flag, so none can become an option.
const TOOLS = {
  foliot_run: {
    description: "Run a fleet plan, which spends money, and return its recomputed score.",
    properties: { plan: text("The plan's file"), out: text("The folder for its receipts") },
    required: ["plan"],
    words: ({ plan, out }) => ["fleet", "run", "--json", "--", plan, ...(out ? [out] : [])],
  },
  foliot_publish: {
    description: "Publish a fleet run's score on the report site, where anyone can read it.",
    properties: { out: text("The run's folder"), title: text("A title"), notes: text("Markdown") },
    required: ["out", "title"],
    words: ({ out, title, notes = "" }) => ["publish", `--title=${title}`, `--notes=${notes}`, "--", out],
  },
  foliot_reports: {
    description: "List the newest reports on the report site.",
    properties: {},
    required: [],
    words: () => ["reports"],
  },
};

export default function (pi) {
  for (const [name, { description, properties, required, words }] of Object.entries(TOOLS)) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: { type: "object", properties, required },
      async execute(_id, input, signal, _onUpdate, { cwd }) {
        const output = await foliot(words(input), { cwd, signal });
        return { content: [{ type: "text", text: output }], details: {} };
      },
    });
  }

  pi.registerCommand("foliot", {
    description: "login [URL], whoami or logout, on foliot's report site",
    async handler(given, { cwd, ui }) {
      const [verb, site] = given.trim().split(/\s+/);
      if (!["login", "whoami", "logout"].includes(verb)) {
        return ui.notify("Usage: /foliot login [URL] | whoami | logout", "warning");
      }
      const onOutput = (output) => ui.notify(output.trim(), "info");
      await foliot([verb, ...(site ? [`--site=${site}`] : [])], { cwd, onOutput }).catch((error) =>
        ui.notify(error.message.split("\n")[0], "error"),
      );
    },
  });
}
