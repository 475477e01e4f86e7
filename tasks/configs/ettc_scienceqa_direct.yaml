task: ettc_scienceqa_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: scienceqa
direct: true
