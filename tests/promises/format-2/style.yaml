model: grader@http://127.0.0.1:41761/v1
scale: [1, 5]
criteria:
  clear: {description: It is clear.}
  brief: {description: It is brief., weight: 2}
