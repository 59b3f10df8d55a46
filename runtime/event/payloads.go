package event

import (
	"strings"

	"github.com/hookgen/hookgen/runtime"
)

// Command is the payload of the command family: a user typed /new, /reset and so on.
type Command struct {
	runtime.Header
	SenderID      string       `json:"senderId,omitempty"`
	CommandSource string       `json:"commandSource,omitempty"` // the channel, such as "telegram"
	AgentID       string       `json:"agentId,omitempty"`
	SessionEntry  SessionEntry `json:"sessionEntry,omitzero"`
	// PreviousSessionEntry is the session that /new or /reset has just ended.
	PreviousSessionEntry SessionEntry `json:"previousSessionEntry,omitzero"`
	Transcript           []Turn       `json:"transcript,omitempty"`
}

// Action returns the command's name: "new" for command:new.
func (c *Command) Action() string {
	_, action, _ := strings.Cut(c.Key, ":")
	return action
}

// Session is the payload of session:start, :end, :reset, :auto-reset and :patch.
type Session struct {
	runtime.Header
	SessionID    string         `json:"sessionId,omitempty"`
	AgentID      string         `json:"agentId,omitempty"`
	Reason       string         `json:"reason,omitempty"`
	SessionEntry SessionEntry   `json:"sessionEntry,omitzero"`
	Transcript   []Turn         `json:"transcript,omitempty"`
	Patch        map[string]any `json:"patch,omitempty"`
}

// Compaction is the payload of session:compact:before and :after.
type Compaction struct {
	runtime.Header
	SessionID      string `json:"sessionId,omitempty"`
	MessageCount   int    `json:"messageCount,omitempty"`
	TokenCount     int    `json:"tokenCount,omitempty"`
	CompactedCount int    `json:"compactedCount,omitempty"`
}

// Bootstrap is the payload of agent:bootstrap. Hooks may change the files that go into the system prompt.
type Bootstrap struct {
	runtime.Header
	WorkspaceDir   string          `json:"workspaceDir,omitempty"`
	BootstrapFiles []BootstrapFile `json:"bootstrapFiles"`
	SessionID      string          `json:"sessionId,omitempty"`
	AgentID        string          `json:"agentId,omitempty"`
}

// AgentStart is the payload of agent:start.
type AgentStart struct {
	runtime.Header
	AgentID      string `json:"agentId,omitempty"`
	Prompt       string `json:"prompt,omitempty"`
	SystemPrompt string `json:"systemPrompt,omitempty"`
}

// AgentEnd is the payload of agent:end.
type AgentEnd struct {
	runtime.Header
	AgentID    string `json:"agentId,omitempty"`
	Success    bool   `json:"success"`
	Error      string `json:"error,omitempty"`
	DurationMs int64  `json:"durationMs,omitempty"`
}

// ToolCall is the payload of the gate agent:tool_call.
type ToolCall struct {
	runtime.Header
	AgentID    string         `json:"agentId,omitempty"`
	ToolName   string         `json:"toolName,omitempty"`
	ToolCallID string         `json:"toolCallId,omitempty"`
	Params     map[string]any `json:"params"`
}

// ToolResult is the payload of agent:tool_result.
type ToolResult struct {
	runtime.Header
	AgentID    string         `json:"agentId,omitempty"`
	ToolName   string         `json:"toolName,omitempty"`
	ToolCallID string         `json:"toolCallId,omitempty"`
	Params     map[string]any `json:"params"`
	Result     any            `json:"result,omitempty"`
	Error      string         `json:"error,omitempty"`
	DurationMs int64          `json:"durationMs,omitempty"`
}

// Gateway is the payload of the gateway family.
type Gateway struct {
	runtime.Header
	Reason       string `json:"reason,omitempty"`
	WorkspaceDir string `json:"workspaceDir,omitempty"`
	// Prompts are added by hooks, for the host to run.
	Prompts []string `json:"prompts,omitempty"`
}

// Message is the payload of the message family, of which message:sending is a gate.
type Message struct {
	runtime.Header
	From           string         `json:"from,omitempty"`
	To             string         `json:"to,omitempty"`
	Content        string         `json:"content"`
	ChannelID      string         `json:"channelId,omitempty"`
	ConversationID string         `json:"conversationId,omitempty"`
	MessageID      string         `json:"messageId,omitempty"`
	IsGroup        bool           `json:"isGroup,omitempty"`
	Success        bool           `json:"success,omitempty"` // on message:sent
	Metadata       map[string]any `json:"metadata,omitempty"`
}

// Mail is the payload of hooks.gmail: one new message.
type Mail struct {
	runtime.Header
	Account   string   `json:"account,omitempty"`
	MessageID string   `json:"messageId,omitempty"`
	ThreadID  string   `json:"threadId,omitempty"`
	From      string   `json:"from,omitempty"`
	To        string   `json:"to,omitempty"`
	Subject   string   `json:"subject,omitempty"`
	Date      string   `json:"date,omitempty"` // the Date header
	Snippet   string   `json:"snippet,omitempty"`
	Body      string   `json:"body,omitempty"`
	Labels    []string `json:"labels,omitempty"`
}
