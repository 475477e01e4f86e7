task: ettc_mmlu_pro_math
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmlu_pro_math
