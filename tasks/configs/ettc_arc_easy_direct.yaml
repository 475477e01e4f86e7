task: ettc_arc_easy_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: arc_easy
direct: true
