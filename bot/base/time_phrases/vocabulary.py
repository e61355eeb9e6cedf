"""The words by which the text beside a WHEN is judged. Chinese is in its simplified form.

A word that is in no list counts as a possible part of the time. So a word that is missing here
costs a click, and no word that can tell a time may be listed as a task's.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


VERBS = _words("""
add alert analyse analyze announce answer apply approve archive ask assign audit back backup
benchmark book bring build bump buy call cancel change check clean cleanup clear clone close
collect comment commit compare compile compress compute confirm continue copy count create debug
delete deploy describe diff disable do document download draft drink drop dump edit email enable
ensure evaluate examine execute explain export fail fetch file fill find finish fix flag flush
follow format gather generate get give go greet help identify import inspect install investigate
kick kill label launch let lint list load lock log look mail make mark measure merge message
migrate monitor move need note notify nudge open pass pay pick ping plan play poll post prepare
print probe process prune publish pull purge push put query read rebase reboot rebuild recap
record refactor refresh regenerate reindex release reload remember remind remove rename renew
reply report rerun reset resolve respond restart restore retry revert review roll rotate run save
say scale scan scrape search see send set share ship show shut sort stand start stretch submit
suggest summarise summarize sweep sync tag take tell test tidy track translate triage trigger trim
try turn update upgrade upload validate verify visit wake warm warn watch water wish work write
awk bash cargo cat cd cp curl df docker du echo gh git grep kubectl ls mkdir mv npm pip pnpm
printf pwd pytest python rm rsync sed sh sleep ssh tail tar touch true uv wget yarn
""")

NOUNS = _words("""
account action activity advisory agenda agent alarm alert analytics answer api app application
artifact audit backend backlog backup benchmark bill billing blocker board bot branch bucket
budget bug build cache certificate cert change changelog channel chart chat check checklist ci
cleanup client cluster code codebase comment commit config configuration container content cost
coverage cpu crash customer dashboard data database db dependency deploy deployment dep design dev
diff digest directory disk doc document documentation draft email endpoint environment error
everyone everything exception failure feature feed feedback figure file finding fix folder
frontend github gitlab group health hello host image inbox incident index infra integration
invoice issue item jira job key label latency library link lint list load log mail main master
memory message metric migration model module network news node note number outage output package
page patch payment people performance ping pipeline plan plant pod post pr problem prod production
progress project query question queue readme recap regression reminder repo report repository
request result review risk roadmap run sale scan script secret security server service site slack
smoke snapshot space spec staging standup stat state statistic status storage stuff suite summary
support sync system table tag task team test thing thread ticket todo token tool traffic triage
unit update uptime usage user version vulnerability warning weather website wiki worker workflow
workspace world
""") | _words("""
broken done down empty failed flaky full good green healthy here important latest new ok old
outdated pending ready red short slow stale stuck unmerged unread unused up urgent wrong
""")
"""What a task is about, and what it says of that."""

DETERMINERS = _words("a all an any her his its my our some that the their these this those your")
BEFORE_NAMES = DETERMINERS | _words("""
about are be been can could does has have how if into is of should to was were what whether which
who why will with
""")
"""The word behind one of these is no adverb of time."""
LINKS = BEFORE_NAMES | _words("""
also and anything he him i it me off or out please she so them then there they us we you
""")
"""The small words of a sentence."""
PREPOSITIONS = _words("across around at by for from in near on over past through thru under")
"""The small words that may lead to a time, as in `on payday`."""
LIMITS = _words("""
after aside barring before beginning besides between but during ending except excepting excluded
excluding minus never not only onward onwards repeat repeating since skip skipping starting til
till unless until upon when whenever while whilst within without
""")
"""Whatever follows one of these may limit the runs."""
TIME_WORDS = _words("""
afternoon annually biweekly bimonthly cob daily dawn day daytime dinner dusk eod eom eow evening
every each everyday fortnight fortnightly holiday hour hourly hr later lunch lunchtime midday
midnight min minute month monthly morning night nightly noon o'clock oclock overnight quarter
quarterly quiet sec sunrise sunset time timezone tmr tmrw today tomorrow tonight twice week weekday
weekend weekly weeknight workday year yearly am pm utc gmt
monday tuesday wednesday thursday friday saturday sunday mon tue wed thu thur fri sat sun
january february march april june july august september october november december
jan feb mar apr jun jul aug sep sept oct nov dec spring summer autumn winter
christmas easter thanksgiving
""")

HAN_VERBS = _words("""
检查 检测 查 看 整理 总结 汇总 汇报 汇整 统计 分析 提醒 通知 告诉 叫 喊 催 问 发 寄 推送 同步 备份
清理 清除 清空 删除 更新 升级 部署 构建 建置 编译 打包 运行 执行 跑 测试 生成 产生 创建 建立 新建
写 撰写 记录 拉 获取 抓取 收集 下载 上传 导出 导入 汇出 汇入 扫描 审查 审核 评审 监控 巡检 重启
启动 关闭 打开 开会 合并 提交 修复 处理 回复 确认 核对 对比 比较 列 给 把 将 帮 请 播报 报告 做 找
搜 准备 刷新 归档 验证 翻译 梳理 复盘 回顾 盘点 计算 喝水 打卡 说 读 跟进 排查 优化 输出 传送 发布
发送 查看 打 填
""")
HAN_NOUNS = _words("""
日报 周报 月报 日志 日程 站会 例会 周会 会议 代码 服务 数据 资料 磁盘 队列 依赖 任务 待办 问题
结果 状态 项目 版本 邮件 新闻 天气 系统 文档 告警 错误 进度 安全 性能 账单 帐单 报表 摘要 文件
档案 数据库 资料库 服务器 伺服器 库 缓存 证书 接口 环境 脚本 用例 工单 漏洞 异常 指标 监控 情况
进展 事项 计划 消息 客户 用户 团队 大家 群 仓库 主干 覆盖率 套件 件事 工作 失败 成功 正常
""")
HAN_LINKS = _words("并且 并 然后 同时 顺便 以及 如果 如有 若 有 就 则 自动 一起 一下 记得 麻烦 我")
HAN_PARTICLES = "的了吗吧呢和与及个件条项一未已新旧所有是否出好"
HAN_TIME = (
    "天日周月年时点分秒刻钟早晚夜午晨旬季假节期号末初底班饭餐睡春夏秋冬拜"
    "每隔逢次遍除仅只限不别勿免停跳略休止至起始前后间内"
)
"""Almost nothing is said about time, or about an exception, without one of these characters."""
HAN_HARMLESS = _words("""
日报 周报 月报 年报 早报 晚报 日志 日程 周会 早会 晨会 天气 聊天 昨天 昨日 昨晚 上周 上个月 上月
分析 分支 分类 分享 分配 分组 部分 评分 分别 重点 要点 节点 热点 站点 盘点 点评 点击 超时 耗时
及时 同时 临时 过期 到期 逾期 账号 帐号 编号 版本号 细节 删除 清除 移除 是不是 有没有 不足 不同
不通过 级别 识别 区别 权限 一起 发起 前端 后端 后台 当前 目前 然后 空间 内容 内存 内部 初始化 策略
""")
"""Words in which such a character says nothing about when to run."""
