import type { Command } from "commander";

/** Ends a command's help with examples, each keyed by what it does. */
export function addExamples(command: Command, examples: Record<string, string>): Command {
  return command.addHelpText("after", () => {
    const entries = Object.entries(examples).map(([purpose, line]) => `  # ${purpose}\n  ${line}`);
    return `\nExamples:\n${entries.join("\n\n")}`;
  });
}
