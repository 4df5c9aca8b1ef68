"""The robot as Nav2 knows it: its size, goal tolerance, top speed and keep-out zones."""
