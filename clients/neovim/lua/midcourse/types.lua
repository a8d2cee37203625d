---@meta
-- The parts of protocol.md that the plugin reads. A null on the wire is nil here.

---@class midcourse.Entry
---@field id string
---@field kind string
---@field text string
---@field agentId string
---@field attachments string[]
---@field state? "accepted"|"delivered"|"understood"|"queued"
---@field readBack? string
---@field note? string

---@class midcourse.Step
---@field id string
---@field tool string
---@field title string
---@field agentId string
---@field parentId string
---@field state "running"|"frozen"|"done"|"failed"|"stopped"|"unknown"
---@field files string[]
---@field output string
---@field diff string
---@field undone boolean
---@field stale boolean
---@field affected boolean
---@field beyondUndo? string

---@class midcourse.Node
---@field id string
---@field kind "goal"|"phase"|"subtask"
---@field title string
---@field parentId? string
---@field state "pending"|"active"|"done"
---@field undone boolean

---@class midcourse.QueueItem
---@field id string
---@field text string
---@field attachments string[]
---@field late boolean
---@field held boolean

---@class midcourse.Approval
---@field id string
---@field kind string
---@field title string
---@field detail string
---@field agentId string
---@field items string[]
---@field prefix? string

---@class midcourse.SubAgent
---@field id string
---@field task string
---@field status "running"|"paused"|"done"|"interrupted"|"failed"
---@field worktree? string

---@class midcourse.Directive
---@field id string
---@field text string
---@field state "active"|"done"|"retracted"

---@class midcourse.Job
---@field id string
---@field command string

---@class midcourse.Finding
---@field id string
---@field agentId string
---@field severity "mild"|"moderate"|"severe"
---@field kind string
---@field text string
---@field steps string[]
---@field state "sent"|"flagged"|"accepted"|"dismissed"

---@class midcourse.Usage
---@field inputTokens integer
---@field outputTokens integer
---@field cacheReadTokens integer
---@field cacheWriteTokens integer
---@field contextTokens integer
---@field contextWindow integer
---@field cost? number

---@class midcourse.View
---@field sessionId string
---@field workspace string
---@field seq integer
---@field status "idle"|"running"|"waiting"|"paused"
---@field activity string
---@field model string
---@field effort? string
---@field permissions "ask"|"reversible"|"auto"
---@field pausedItself boolean
---@field queuePaused boolean
---@field queuePauseReason? string
---@field draft? string
---@field canRedo boolean
---@field lastRun? { id: string, outcome: "done"|"interrupted"|"failed", reason?: string }
---@field usage midcourse.Usage
---@field uncovered? string
---@field untrusted string[]
---@field thread midcourse.Entry[]
---@field queue midcourse.QueueItem[]
---@field steps midcourse.Step[]
---@field plan midcourse.Node[]
---@field approvals midcourse.Approval[]
---@field agents midcourse.SubAgent[]
---@field directives midcourse.Directive[]
---@field jobs midcourse.Job[]
---@field findings midcourse.Finding[]

---@class midcourse.Change
---@field op "set"|"put"|"remove"|"append"
---@field field? string
---@field value? any
---@field list? string
---@field item? table
---@field index? integer
---@field id? string
---@field text? string

---@class midcourse.Update
---@field sessionId string
---@field seq integer
---@field changes midcourse.Change[]

---@class midcourse.Attachment
---@field kind "image"|"file"|"selection"|"cursor"
---@field path? string
---@field name? string
---@field data? string
---@field text? string
---@field startLine? integer
---@field endLine? integer

---@class midcourse.FileDiff
---@field path string
---@field change "added"|"changed"|"deleted"
---@field diff string
---@field before? string
---@field after? string

---@class midcourse.UndoPreview
---@field applied boolean
---@field summary string
---@field files midcourse.FileDiff[]
---@field conflicts { path: string, reason: string, later: string[] }[]
---@field uncertain string[]
---@field beyondUndo string[]
---@field reverted string[]
