"""Every statement but a query. Each handler reads its statement to the end, and then carries it out."""
