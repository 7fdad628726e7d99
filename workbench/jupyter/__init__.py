"""What people see in a notebook: magics, progress bars and JupyterLab."""
