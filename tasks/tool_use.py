"""Does the system call the right tool, with the right arguments?  harness run tool_use

The two systems are simulations. To test real ones, add -m BASELINE -m CANDIDATE.
"""

import harness

CITIES = ["Accra", "Bergen", "Cusco", "Dakar", "Graz", "Hanoi", "Izmir", "Kyoto", "Lima", "Perth"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]


def tool(name, description, **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    return {"name": name, "description": description, "parameters": parameters}


def items():
    for number, city in enumerate(CITIES):
        for nights, day in enumerate(DAYS, 2 + number % 3):
            weather = {"name": "get_weather", "arguments": {"city": city, "day": day}}
            hotel = {"name": "book_hotel", "arguments": {"city": city, "day": day, "nights": nights}}
            booking = f"Book me {nights} nights in {city} from {day}."
            yield {"input": f"Will it rain in {city} on {day}?", "target": [weather]}
            yield {"input": booking, "target": [hotel]}
            yield {"input": f"{booking} And what is the weather then?", "target": [hotel, weather]}


task = harness.Task(
    items=list(items()),
    tools=[
        tool("get_weather", "The forecast for a city.", city="string", day="string"),
        tool("book_hotel", "Books a room.", city="string", day="string", nights="integer"),
    ],
    systems={"old": "mock:accuracy=0.6,tokens=120", "new": "mock:accuracy=0.9,tokens=125"},
    scorer="tool_calls:any_order",
    guards={"tokens": "25%"},
    gate="better",
)
