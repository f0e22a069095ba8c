"""Local copies of live objects, kept fresh by watches that they share."""
