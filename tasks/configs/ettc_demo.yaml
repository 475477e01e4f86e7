task: ettc_demo
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: demo
