task: ettc_tqa_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: tqa
direct: true
