"""Events, session state and the clients' view. No I/O and no clock."""
