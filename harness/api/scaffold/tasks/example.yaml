# harness run example
name: example
items: example.csv
prompt: "Answer briefly. {{ input }}"

# The first system is the baseline. These two and the judge are simulations: replace them with models such as
# PROVIDER/NAME or NAME@http://127.0.0.1:8000/v1. A system may also have its own prompt and settings.
systems:
  current:
    model: mock:accuracy=0.5,seed=1
  proposed:
    model: mock:accuracy=0.9,seed=2

# Items without a target go to the judge. Try "helpful", from judges/, once it names your model.
judge: mock
