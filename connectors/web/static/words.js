// The page's own words. Everything in a card is worded by the bot.

const en = {
  locale: "en",
  newChat: "New conversation",
  chats: "Conversations",
  noChats: "Your conversations will be listed here.",
  moreChats: "Show more",
  archived: "Archived",
  notices: "Notices",
  working: "Working",
  attention: "Needs you",
  unread: "Unread",
  console: "Console",
  transcript: "Transcript",
  older: "Show earlier",
  latest: "Jump to the latest",
  welcome: "What shall we work on?",
  welcomeHelp: "Describe a task, ask about your code, or drop in a file.",
  helpHint: "lists the commands.",
  message: "Message",
  placeholder: "Ask for something, or type /help",
  keys: "Enter sends · Shift+Enter starts a new line",
  send: "Send",
  attach: "Attach files",
  remove: (name) => `Remove ${name}`,
  copy: "Copy",
  copied: "Copied",
  running: "running",
  done: "done",
  failed: "failed",
  taken: "taken",
  stopped: "stopped",
  you: "you",
  pending: "Not confirmed yet.",
  retry: "Try again",
  offline: "Connection lost. Reconnecting… Check that Crewline is still running.",
  unreachable: "Crewline did not answer",
  notSent: (reason) => `Not sent: ${reason}. Your draft is kept.`,
  didNotWork: (reason) => `That did not work: ${reason}.`,
  tooLong: (size) => `the text is over ${size}; attach it as a file`,
  tooMany: (count) => `A message holds ${count} files at most.`,
  tooLarge: (name, size) => `${name} is over the limit of ${size}.`,
  noToken: "This page needs its link",
  wrongToken: "That link does not work here",
  gateHelp: "Open the link that Crewline printed in the terminal when it started, or paste it below.",
  link: "Link or token",
  open: "Open",
};

const zh = {
  locale: "zh-CN",
  newChat: "新对话",
  chats: "对话列表",
  noChats: "你的对话会显示在这里。",
  moreChats: "显示更多",
  archived: "已归档",
  notices: "通知",
  working: "进行中",
  attention: "等你处理",
  unread: "未读",
  console: "控制台",
  transcript: "对话记录",
  older: "查看更早的内容",
  latest: "跳到最新",
  welcome: "今天做点什么？",
  welcomeHelp: "描述一个任务、问问你的代码，或者拖入一个文件。",
  helpHint: "可以列出所有命令。",
  message: "消息",
  placeholder: "说说你的需求，或输入 /help",
  keys: "Enter 发送 · Shift+Enter 换行",
  send: "发送",
  attach: "添加文件",
  remove: (name) => `移除 ${name}`,
  copy: "复制",
  copied: "已复制",
  running: "进行中",
  done: "已完成",
  failed: "失败",
  taken: "已收到",
  stopped: "已停止",
  you: "你",
  pending: "尚未确认送达。",
  retry: "重试",
  offline: "连接已断开，正在重连…… 请确认 Crewline 仍在运行。",
  unreachable: "Crewline 没有响应",
  notSent: (reason) => `未发送：${reason}。草稿已保留。`,
  didNotWork: (reason) => `操作未成功：${reason}。`,
  tooLong: (size) => `文字超过 ${size}，请改用文件发送`,
  tooMany: (count) => `每条消息最多附带 ${count} 个文件。`,
  tooLarge: (name, size) => `${name} 超过了 ${size} 的上限。`,
  noToken: "请用专属链接打开此页面",
  wrongToken: "这个链接无效",
  gateHelp: "请打开 Crewline 启动时在终端里打印的链接，或把它粘贴到下面。",
  link: "链接或令牌",
  open: "打开",
};

export const catalogues = { en, zh };

export const words =
  navigator.languages.map((tag) => catalogues[tag.split("-")[0]]).find(Boolean) ?? en;

/** Fills in the words that `root`'s data-text, data-label and data-placeholder attributes name. */
export function translate(root) {
  for (const element of root.querySelectorAll("[data-text], [data-label]")) {
    const { text, label, placeholder } = element.dataset;
    if (text) element.textContent = words[text];
    if (label) element.setAttribute("aria-label", words[label]);
    if (placeholder) element.placeholder = words[placeholder];
  }
}

export function fileSize(bytes) {
  if (bytes < 2 ** 10) return `${bytes} B`;
  if (bytes < 2 ** 20) return `${Math.round(bytes / 2 ** 10)} KB`;
  return `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}
