task: ettc_demo_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: demo
direct: true
