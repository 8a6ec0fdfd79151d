"""Resource-constrained project scheduling, on plain numbers and with no knowledge of Org.

`scheduler` turns an order of activities into a schedule, and searches for the best order.
`resource_profile` tells it when a resource has room.
"""
