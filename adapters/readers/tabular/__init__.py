"""Tables with headers, from text or a workbook."""
