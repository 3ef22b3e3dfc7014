// A pi extension that puts each tool call to Gauntlet's judge. If it throws, pi blocks the call.
const { GATE_URL, GATE_TOKEN } = process.env;

// The judge's rules know tools by the names and inputs that Claude Code gives them.
const TRANSLATIONS = {
  bash: ({ command }) => ["Bash", { command }],
  read: ({ path }) => ["Read", { file_path: plain(path) }],
  write: ({ path, content }) => ["Write", { file_path: plain(path), content }],
  edit: ({ path, edits }) => [
    "Edit",
    { file_path: plain(path), new_string: edits.map((edit) => edit.newText).join("\n") },
  ],
};

// pi drops an @ from the start of a path, so the judge must see the path without it.
const plain = (path) => path.replace(/^@/, "");

export default function (pi) {
  pi.on("tool_call", async ({ toolName, toolCallId, input }, { cwd }) => {
    const [tool_name, tool_input] = TRANSLATIONS[toolName](input);
    const call = { hook_event_name: "PreToolUse", tool_name, tool_input, tool_use_id: toolCallId, cwd };
    const response = await fetch(GATE_URL, {
      method: "POST",
      headers: { "X-Gauntlet-Token": GATE_TOKEN },
      body: JSON.stringify(call),
    });
    const { permissionDecision, permissionDecisionReason } = (await response.json()).hookSpecificOutput;
    return { block: permissionDecision !== "allow", reason: permissionDecisionReason };
  });
}
