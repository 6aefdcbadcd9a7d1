"""One protein at several points, such as a titration: chemical shift changes and binding."""
