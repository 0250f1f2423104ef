"""What PyTorch would import or reach if it loaded a file."""
