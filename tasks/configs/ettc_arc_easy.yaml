task: ettc_arc_easy
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: arc_easy
