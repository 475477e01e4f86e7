task: ettc_mmlu_pro_math_direct
class: !function ettc_lmms.tasks.task.EttcTask
benchmark: mmlu_pro_math
direct: true
