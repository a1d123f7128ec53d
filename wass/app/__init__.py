"""The application: users' files, images, models, reports and labelling."""
