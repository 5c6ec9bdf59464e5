sources += files('engine.c', 'flow.c', 'flow_step.c', 'obstacles.c', 'plan.c', 'timeline.c')
