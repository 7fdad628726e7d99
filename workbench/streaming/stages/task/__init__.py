"""What runs inside a task. It travels with the job, and may import only what `bundle.SHIPPED_MODULES` lists."""
