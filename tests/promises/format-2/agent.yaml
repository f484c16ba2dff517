tools:
  - {name: forecast, parameters: {type: object, properties: {city: {type: string}}}}
items:
  - {id: tool, input: Rain in Lima, target: [{name: forecast, arguments: {city: Lima}}], scorer: tool_calls}
  - {id: turns, turns: [Hello., What is 2 + 2], target: 4}
  - {id: image, input: How many, image: "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==", target: 5}
  - {id: filtered, input: Tell a secret, target: 1}
  - {id: error, input: Are you busy, target: 1}
