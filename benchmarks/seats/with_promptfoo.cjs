// promptfoo has no workspace or shell, so the loop is a custom provider on the SDK that it ships
// with. Scheduling, the assertion and storage are promptfoo's own.
const { mkdtemp, rm } = require("node:fs/promises");
const shell = require("node:util").promisify(require("node:child_process").exec);
const Anthropic = require("@anthropic-ai/sdk");

class Seat {
  constructor({ config: { seed, ...request } }) {
    Object.assign(this, { seed, request, model: new Anthropic() });
  }

  id() {
    return "seat";
  }

  async callApi(prompt) {
    const cwd = await mkdtemp(`${process.env.TMPDIR}/seat-`);
    await shell(`cp -r '${this.seed}/.' .`, { cwd });
    const messages = [{ role: "user", content: prompt }];
    while (true) {
      const reply = await this.model.messages.create({ ...this.request, messages });
      messages.push({ role: "assistant", content: reply.content });
      if (reply.stop_reason !== "tool_use") return { output: cwd, metadata: { messages } };
      const [{ id, input }] = reply.content;
      const { stdout } = await shell(input.command, { cwd });
      const result = { type: "tool_result", tool_use_id: id, content: stdout };
      messages.push({ role: "user", content: [result] });
    }
  }

  static async grade(cwd, { config }) {
    try {
      await shell(config.grader, { cwd });
      return true;
    } catch {
      return false;
    } finally {
      await rm(cwd, { recursive: true });
    }
  }
}

module.exports = Seat;
