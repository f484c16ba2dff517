# A rubric judge with weighted criteria: harness run TASK -m MODEL --judge helpful
model: openai/gpt-6-luna
scale: [1, 5]
criteria:
  accuracy:
    description: Every claim is true, and agrees with the reference if there is one.
    weight: 3
  completeness:
    description: Every part of the question is answered.
    weight: 2
  clarity: A newcomer could act on it after one reading.
