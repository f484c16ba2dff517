# Two prompts on one model:  harness run capitals -m MODEL
items: capitals.csv
scorer: contains
systems:
  plain:
    prompt: "What is the capital of {{ input }}?"
  warned:
    system_prompt: The largest city is often not the capital.
    prompt: "What is the capital of {{ input }}? Name only the city."
