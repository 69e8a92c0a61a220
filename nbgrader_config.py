"""Makes this folder an nbgrader course. docs/instructor.md says what each command then does."""

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "chainrule"
c.CourseDirectory.release_directory = "assignments"
# nbgrader's own four patterns, and then what students never get.
c.CourseDirectory.ignore = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback", "private", "*.lesson.py"]

# Named in strings, so that `chainrule grade` can read this file without importing nbgrader.
c.GenerateAssignment.exporter_class = "chainrule.gradebook.hooks.BuildInstead"
c.Autograde.exporter_class = "chainrule.gradebook.hooks.GradeInstead"
c.GenerateFeedback.preprocessors = [
    "chainrule.gradebook.hooks.HideTests",
    "nbgrader.preprocessors.GetGrades",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
c.GenerateFeedback.exporter_class = "chainrule.gradebook.hooks.FinalFeedback"
c.ExchangeFactory.release_feedback = "chainrule.gradebook.hooks.ReleaseFinalFeedback"
c.ExportApp.plugin_class = "chainrule.gradebook.hooks.Export"
